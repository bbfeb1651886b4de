import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Has a thread in each kind of wait, under methods that may have been compiled and inlined. For
 * each line of input it prints their stacks as JSON, by Thread.getStackTrace.
 */
public class Traced
{
    interface Job
    {
        void run() throws Exception;
    }

    static class Account
    {
    }

    static class SlowClass
    {
        static
        {
            initializing.countDown();
            rest();
        }

        static void use()
        {
        }
    }

    static final List<Thread> threads = new ArrayList<>();
    static final CountDownLatch initializing = new CountDownLatch(1);
    static volatile long sink;

    static native void throughNative(Runnable callback);
    static native void pauseWithoutUnwindTables();

    static void rest()
    {
        for (;;)
            LockSupport.park();
    }

    static void inner(Job job) throws Exception
    {
        sink++;
        job.run();
    }

    static void middle(Job job) throws Exception
    {
        inner(job);
    }

    static void outer(Job job, int depth) throws Exception
    {
        if (depth > 0)
            outer(job, depth - 1);
        else
            middle(job);
    }

    static boolean isAtRest(Thread thread)
    {
        StackTraceElement[] frames = thread.getStackTrace();
        return thread.getState() != Thread.State.RUNNABLE ||
            (frames.length > 0 && frames[0].getMethodName().matches("pauseWithout.*|use"));
    }

    static Thread start(String name, Job job) throws Exception
    {
        CountDownLatch started = new CountDownLatch(1);
        Thread thread = new Thread(() -> {
            try {
                started.countDown();
                outer(job, 3);
            } catch (Exception exception) {
                throw new IllegalStateException(exception);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        threads.add(thread);
        started.await();
        while (!name.equals("class waiter") && !isAtRest(thread))
            Thread.yield();
        return thread;
    }

    static void holding(Object monitor, Job job) throws Exception
    {
        synchronized (monitor) {
            job.run();
        }
    }

    static void startLockWaiters() throws Exception
    {
        Account account = new Account();
        ReentrantLock lock = new ReentrantLock();
        ReentrantReadWriteLock table = new ReentrantReadWriteLock();
        Condition signalled = lock.newCondition();
        start("notified", () -> holding(account, account::wait));
        start("signalled", () -> {
            lock.lock();
            signalled.await();
        });
        start("holder", () -> holding(account, () -> holding(Traced.class, () -> {
                                          lock.lock();
                                          table.writeLock().lock();
                                          account.notify();
                                          rest();
                                      })));
        start("monitor waiter", () -> holding(account, Traced::rest));
        start("static waiter", () -> holding(Traced.class, Traced::rest));
        start("lock waiter", lock::lock);
        start("reader", () -> table.readLock().lock());
        start("initializer", () -> SlowClass.use());
        initializing.await();
        start("class waiter", () -> SlowClass.use());
    }

    static void startOtherWaiters() throws Exception
    {
        Object signal = new Object();
        FutureTask<Void> task = new FutureTask<>(Traced::rest, null);
        Thread sleeper = start("Thread.sleep", () -> Thread.sleep(1000000));
        start("Thread.join", sleeper::join);
        start("Object.wait", () -> holding(signal, signal::wait));
        start("LockSupport.park", Traced::rest);
        start("runner of a task, with a long näme 名", task::run);
        start("Future.get", task::get);
        start("CompletableFuture.join", new CompletableFuture<Void>()::join);
        start("BlockingQueue.take", new LinkedBlockingQueue<Void>()::take);
        start("CountDownLatch.await", new CountDownLatch(1)::await);
        start("Semaphore.acquire", new Semaphore(0)::acquire);
        start("through native", () -> throughNative(Traced::rest));
        start("no unwind tables", Traced::pauseWithoutUnwindTables);
    }

    static String stackOf(Thread thread)
    {
        StringJoiner frames = new StringJoiner(",", "\"" + thread.getName() + "\":[", "]");
        for (StackTraceElement frame : thread.getStackTrace())
            if (!frame.getClassName().contains("$$Lambda"))
                frames.add(String.format("[\"%s.%s\",\"%s\",%d]", frame.getClassName(),
                                         frame.getMethodName(), frame.getFileName(),
                                         Math.max(frame.getLineNumber(), 0)));
        return frames.toString();
    }

    public static void main(String[] arguments) throws Exception
    {
        System.load(System.getenv("STACKSHOT_TARGETS") + "/libtraced.so");
        Job[] jobs = {() -> sink++, () -> sink--, () -> sink += 2};
        for (int i = 0; i < 100000; i++)
            outer(jobs[i % jobs.length], 3);
        startLockWaiters();
        startOtherWaiters();
        System.gc();
        System.out.println("ready");
        for (BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
             input.readLine() != null;) {
            StringJoiner all = new StringJoiner(",", "{", "}\n");
            for (Thread thread : threads)
                all.add(stackOf(thread));
            System.out.write(all.toString().getBytes("UTF-8"));
            System.out.flush();
        }
    }
}
