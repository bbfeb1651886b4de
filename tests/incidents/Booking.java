import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Scenes that only Java's own frames and locks explain. The argument is a scene's name. */
public class Booking
{
    interface Job
    {
        void run() throws Exception;
    }

    static class Seats
    {
    }

    static class Routes
    {
        static final int FIRST = meet() + Airports.FIRST;
    }

    static class Airports
    {
        static final int FIRST = meet() + Routes.FIRST;
    }

    static final Phaser both = new Phaser(2);
    static final Seats seats = new Seats();
    static final Lock fares = new ReentrantLock();
    static volatile Object kept;

    static int meet()
    {
        return both.arriveAndAwaitAdvance();
    }

    static void start(String name, Job job)
    {
        new Thread(() -> {
            try {
                job.run();
            } catch (Exception exception) {
                System.out.println(exception);
            }
        }, name).start();
    }

    static void repeat(String name, int threads, Job job)
    {
        for (int i = 0; i < threads; i++)
            start(name, () -> {
                for (;;)
                    job.run();
            });
    }

    static void reserve(Job between) throws Exception
    {
        synchronized (seats) {
            between.run();
            fares.lock();
            fares.unlock();
        }
    }

    static void reprice() throws Exception
    {
        fares.lock();
        meet();
        reserve(() -> {});
    }

    static void quote(String fare)
    {
        fares.lock();
        kept = Integer.parseInt(fare);
        fares.unlock();
    }

    static void upgrade()
    {
        ReadWriteLock timetable = new ReentrantReadWriteLock();
        timetable.readLock().lock();
        timetable.writeLock().lock();
    }

    static void itinerary(ExecutorService pool, Job first) throws Exception
    {
        first.run();
        pool.submit(() -> 0).get();
    }

    static void nestTasks()
    {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        Executors.newFixedThreadPool(1).submit(() -> 0);
        for (int i = 0; i < 2; i++)
            pool.submit(() -> {
                itinerary(pool, Booking::meet);
                return 0;
            });
    }

    static void awaitLaterTask()
    {
        ScheduledExecutorService timer = Executors.newScheduledThreadPool(1);
        Executors.newFixedThreadPool(1).submit(
            () -> timer.schedule(() -> 0, 1, TimeUnit.HOURS).get());
    }

    static void awaitOtherPool()
    {
        ExecutorService slow = Executors.newFixedThreadPool(1);
        slow.submit(() -> {
            Thread.sleep(600000);
            return 0;
        });
        Executors.newFixedThreadPool(1).submit(() -> slow.submit(() -> 0).get());
    }

    static void borrow(Semaphore connections) throws Exception
    {
        connections.acquire();
    }

    static void leakPermits() throws Exception
    {
        Semaphore connections = new Semaphore(2);
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (;; Thread.sleep(50))
            pool.submit(() -> {
                borrow(connections);
                return 0;
            });
    }

    static void keepEverything()
    {
        List<long[]> history = new ArrayList<>();
        for (;;) {
            try {
                history.add(new long[16]);
            } catch (OutOfMemoryError full) {
                for (int i = 0; i < 1000; i++)
                    history.remove(history.size() - 1);
            }
        }
    }

    static void validate()
    {
        for (int i = 0; i < 1000; i++)
            kept = ("LH" + i).matches("[A-Z]{2}[0-9]+");
    }

    static void play(String scene) throws Exception
    {
        if (scene.equals("monitor-and-lock")) {
            start("booking", () -> reserve(Booking::meet));
            start("pricing", Booking::reprice);
        } else if (scene.equals("initializers")) {
            start("booking", () -> kept = Routes.FIRST);
            start("pricing", () -> kept = Airports.FIRST);
        } else if (scene.equals("exception")) {
            Thread first = new Thread(() -> quote("free"), "first quote");
            first.start();
            first.join();
            quote("100");
        } else if (scene.equals("upgrade")) {
            upgrade();
        } else if (scene.equals("sleep-under-monitor")) {
            repeat("clerk", 8, () -> reserve(() -> Thread.sleep(20)));
        } else if (scene.equals("light-locking")) {
            repeat("clerk", 8, () -> {
                reserve(() -> {});
                Thread.sleep(20);
            });
        } else if (scene.equals("nested-tasks")) {
            nestTasks();
        } else if (scene.equals("leaked-permits")) {
            leakPermits();
        } else if (scene.equals("later-task")) {
            awaitLaterTask();
        } else if (scene.equals("other-pool")) {
            awaitOtherPool();
        } else if (scene.equals("idle-pool")) {
            Executors.newFixedThreadPool(4).submit(() -> 0).get();
        } else if (scene.equals("latch")) {
            start("listener",
                  () -> new ServerSocket(0, 50, InetAddress.getLoopbackAddress()).accept());
            new CountDownLatch(1).await();
        } else if (scene.equals("full-heap")) {
            keepEverything();
        } else {
            repeat("validator", 1, Booking::validate);
        }
    }

    public static void main(String[] arguments) throws Exception
    {
        System.out.println("ready");
        play(arguments[0]);
    }
}
