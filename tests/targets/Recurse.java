// Spins at the end of a known recursion.
public class Recurse {
    static volatile long sink;

    static long spin() {
        System.out.println("ready");
        for (;;) sink++;
    }

    static long recurse(int depth) {
        return depth > 0 ? recurse(depth - 1) + 1 : spin() + 1;
    }

    public static void main(String[] arguments) {
        recurse(20);
    }
}
