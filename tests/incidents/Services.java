import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;

/** The scenes on the JVM. The arguments are a scene's name and, for some, a port. */
public class Services
{
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private static void lockBoth(Object first, Object second, Phaser bothHold)
    {
        synchronized (first) {
            bothHold.arriveAndAwaitAdvance();
            synchronized (second) {
                System.out.println("unreachable");
            }
        }
    }

    private static void deadlockMonitors()
    {
        Object seats = new Object();
        Object fares = new Object();
        Phaser bothHold = new Phaser(2);
        new Thread(() -> lockBoth(seats, fares, bothHold), "booking").start();
        new Thread(() -> lockBoth(fares, seats, bothHold), "pricing").start();
    }

    private static void askWithoutTimeout(int port) throws IOException
    {
        try (Socket socket = new Socket(LOOPBACK, port)) {
            socket.getOutputStream().write("STATUS\n".getBytes());
            socket.getInputStream().read();
        }
    }

    /** If jobs are nested, the pool's only thread waits for one that is queued behind it. */
    private static void serve(int port, boolean nested) throws Exception
    {
        ExecutorService pool = Executors.newFixedThreadPool(1);
        try (ServerSocket listener = new ServerSocket(port, 50, LOOPBACK)) {
            for (;;) {
                Socket client = listener.accept();
                pool.submit(() -> {
                    if (nested)
                        pool.submit(() -> 0).get();
                    client.getOutputStream().write(client.getInputStream().read(new byte[4096]));
                    return client;
                });
            }
        }
    }

    public static void main(String[] arguments) throws Exception
    {
        String scene = arguments[0];
        System.out.println("ready");
        if (scene.equals("monitors"))
            deadlockMonitors();
        else if (scene.equals("wait-before-read"))
            new ProcessBuilder("seq", "1000000").start().waitFor();
        else if (scene.equals("ask"))
            askWithoutTimeout(Integer.parseInt(arguments[1]));
        else
            serve(Integer.parseInt(arguments[1]), scene.equals("starved-pool"));
    }
}
