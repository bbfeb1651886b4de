import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Busy MODE: keeps the JVM at one kind of work. */
public class Busy
{
    static final long MIN_PAUSE_NS = 10000;
    static volatile long sink;
    static volatile Object kept;

    /** A chain of calls whose every stack is known, through each kind of call and stub. */
    public static class Chain implements Runnable
    {
        interface Step
        {
            int fourth(int n);
        }

        static final RuntimeException FAILURE = new RuntimeException();
        final int[] from = new int[40], to = new int[40];
        final Step[] steps = {n -> fifth(n), n -> fifth(n + 1), n -> fifth(n + 2)};

        synchronized int fifth(int n) {
            System.arraycopy(from, 0, to, 0, n & 31);
            if (n % 1000 == 0)
                throw FAILURE;
            return new int[n & 7].length;
        }

        int third(int n, long a, long b, long c, long d, long e, long f)
        {
            return steps[n % steps.length].fourth(n) + (int)(a + b + c + d + e + f); // at:third
        }

        int second(int n)
        {
            try {
                return third(n, 1, 2, 3, 4, 5, n); // at:second
            } catch (RuntimeException failure) {
                return 0;
            }
        }

        int first(int n)
        {
            return second(n); // at:first
        }

        public void run()
        {
            for (int i = 0; i < 1000000; i++)
                from[0] += first(i); // at:run
        }
    }

    static void ready()
    {
        System.out.println("ready");
    }

    /**
     * Each round has classes of its own, so code is compiled, discarded and replaced all the time.
     */
    static void reload() throws Exception
    {
        URL[] path = {Busy.class.getProtectionDomain().getCodeSource().getLocation()};
        for (ready();; System.gc())
            try (URLClassLoader loader = new URLClassLoader(path, null)) {
                ((Runnable)loader.loadClass("Busy$Chain").getConstructor().newInstance()).run();
            }
    }

    static void calls()
    {
        Chain chain = new Chain();
        for (ready();;)
            chain.run();
    }

    static void lookUp(List<String> names)
    {
        sink += names.indexOf("absent"); // at:lookUp
    }

    static void search()
    {
        List<String> names = new ArrayList<>();
        for (int i = 0; i < 100000; i++)
            names.add("name" + i);
        for (int i = 0; i < 50; i++)
            lookUp(names);
        for (ready();;)
            lookUp(names);
    }

    static void churn(int count)
    {
        Map<Integer, long[]> cache = new HashMap<>();
        for (int i = 0; i < count; i++)
            cache.put(i, new long[4]);
        ready();
        for (int i = 0;; i = (i + 7919) % count)
            cache.put(i, new long[4]);
    }

    static void rest()
    {
        for (;;)
            LockSupport.park();
    }

    static void dumpThreads()
    {
        for (int i = 0; i < 200; i++)
            start("parked", () -> descend(200, Busy::rest));
        for (ready();;)
            kept = Thread.getAllStackTraces(); // at:dumpThreads
    }

    static void descend(int depth, Runnable job)
    {
        if (depth > 0)
            descend(depth - 1, job);
        else
            job.run();
    }

    static void start(String name, Runnable job)
    {
        new Thread(job, name).start();
    }

    static void spin(long nanoseconds)
    {
        for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end;)
            sink++;
    }

    static void underLock()
    {
        spin(300000);
    }

    static void outsideLock()
    {
        spin(100000);
    }

    static void contend(boolean isMonitor)
    {
        Object monitor = new StringBuilder();
        ReentrantLock lock = new ReentrantLock();
        for (int i = 0; i < 4; i++)
            start("clerk", () -> {
                for (;; outsideLock()) {
                    if (isMonitor) {
                        synchronized (monitor) {
                            underLock();
                        }
                    } else {
                        lock.lock();
                        underLock();
                        lock.unlock();
                    }
                }
            });
        ready();
    }

    static native void underMutex(Runnable callback);

    static synchronized void underMonitor(Runnable callback)
    {
        callback.run();
    }

    static void deadlockWithMutex()
    {
        System.load(System.getenv("STACKSHOT_TARGETS") + "/libtraced.so");
        Phaser bothHold = new Phaser(3);
        start("monitor first", () -> underMonitor(() -> {
                  bothHold.arriveAndAwaitAdvance();
                  underMutex(Busy::ready);
              }));
        start("mutex first", () -> underMutex(() -> {
                  bothHold.arriveAndAwaitAdvance();
                  underMonitor(Busy::ready);
              }));
        bothHold.arriveAndAwaitAdvance();
        ready();
    }

    /**
     * For each line of input, prints the median and the longest pause since the last, in
     * microseconds.
     */
    static void time(int parked) throws Exception
    {
        long[] pauses = new long[1 << 20];
        AtomicInteger count = new AtomicInteger();
        for (int i = 0; i < parked; i++)
            start("parked", () -> descend(20, Busy::rest));
        start("timed", () -> {
            for (long last = System.nanoTime(), now;; last = now)
                if ((now = System.nanoTime()) - last > MIN_PAUSE_NS)
                    pauses[count.getAndIncrement() % pauses.length] = (now - last) / 1000;
        });
        for (ready(); System.in.read() >= 0;) {
            long[] seen = Arrays.copyOf(pauses, Math.max(count.getAndSet(0), 1));
            Arrays.sort(seen);
            System.out.println(seen[seen.length / 2] + " " + seen[seen.length - 1]);
        }
    }

    static void afterYield()
    {
        Thread.yield();
        ready();
        for (;;)
            spin(1000000);
    }

    static void runVirtually() throws Exception
    {
        Runnable job = () -> descend(2000, Busy::afterYield);
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread)start.invoke(null, job)).join();
    }

    public static void main(String[] arguments) throws Exception
    {
        String mode = arguments[0];
        if (mode.equals("calls"))
            calls();
        else if (mode.equals("reload"))
            reload();
        else if (mode.equals("search"))
            search();
        else if (mode.equals("churn"))
            churn(Integer.parseInt(arguments[1]));
        else if (mode.equals("dump"))
            dumpThreads();
        else if (mode.equals("native-deadlock"))
            deadlockWithMutex();
        else if (mode.equals("timed"))
            time(Integer.parseInt(arguments[1]));
        else if (mode.equals("virtual"))
            runVirtually();
        else
            contend(mode.equals("monitor"));
    }
}
