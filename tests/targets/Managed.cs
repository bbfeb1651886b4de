// mono managed.exe MODE: managed programs whose stacks, locks and costs are known.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop
{
    class Node
    {
        public Node next;
        public long price;
    }

    class Outer
    {
        public class Inner<T>
        {
            public int Recurse(int depth)
            {
                return depth == 0 ? Guard("text") : Recurse(depth - 1) + 1;
            }

            int Guard(string text)
            {
                try {
                    return Guard(new List<T>(), null);
                } finally {
                    Program.Spin();
                }
            }

            int Guard(List<T> list, int[] numbers)
            {
                Program.Spin(list.Count + 1000);
                return 0;
            }
        }
    }

    static class Program
    {
        [DllImport("libc")]
        static extern int prctl(int option, long argument);

        static readonly object accounts = new object(), orders = new object();
        static readonly List<object> kept = new List<object>();
        static volatile bool isSpinning, isRingFull;
        static volatile object sink;

        public static void Spin()
        {
            Spin<long>(null);
        }

        static void Spin<T>(int[,,] cube)
        {
            for (;;)
                isSpinning = true;
        }

        public static void Spin(int rounds)
        {
            for (int i = 0; i < rounds; i++)
                sink = null;
        }

        static Thread Start(string name, ThreadStart work)
        {
            var thread = new Thread(work) { Name = name, IsBackground = true };
            thread.Start();
            return thread;
        }

        static void TakeBoth(object first, object second, Barrier both)
        {
            lock (first) {
                both.SignalAndWait();
                lock (second)
                    sink = null;
            }
        }

        static void Churn()
        {
            var ring = new Node[400000];
            for (int i = 0;; i = (i + 7) % ring.Length) {
                if (i == 0 && ring[0] != null)
                    isRingFull = true;
                ring[i] = new Node { next = new Node() };
            }
        }

        static void FillIndex()
        {
            var index = new Dictionary<string, string>();
            for (int i = 0; i < 3000; i++)
                index.Add(i.ToString(), null);
        }

        static async Task Serve()
        {
            for (;;) {
                await Task.Delay(3);
                FillIndex();
            }
        }

        static void Rest()
        {
            var sleeper = Start("sleep", () => Thread.Sleep(1000000));
            Start("join", sleeper.Join);
            Start("event", () => new ManualResetEvent(false).WaitOne());
        }

        static void Keep()
        {
            for (int i = 0; i < 12345; i++) {
                kept.Add(new Node());
                if (i == 10000)
                    GC.Collect();
            }
            kept.Add(new Node[100000]);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Tick()
        {
            sink = null;
        }

        static void TickWhenTold()
        {
            Console.ReadLine();
            for (int i = 0; i < 777; i++)
                Tick();
        }

        static void Begin(string mode)
        {
            var both = new Barrier(2);
            if (mode == "chain") {
                Start("spinner", () => new Outer.Inner<int>().Recurse(3));
                Rest();
                while (!isSpinning)
                    Thread.Yield();
            } else if (mode == "deadlock") {
                Start("one", () => TakeBoth(accounts, orders, both));
                Start("two", () => TakeBoth(orders, accounts, both));
            } else if (mode == "churn") {
                Rest();
                Start("churn", Churn);
                while (!isRingFull)
                    Thread.Sleep(1);
            } else if (mode == "async") {
                Rest();
                Task.Run(Serve);
            } else if (mode == "count") {
                Tick();
            } else {
                Keep();
            }
        }

        static void Main(string[] arguments)
        {
            prctl(0x59616d61, -1); // PR_SET_PTRACER_ANY
            Begin(arguments[0]);
            Console.WriteLine("ready");
            if (arguments[0] == "count")
                TickWhenTold();
            else
                new ManualResetEvent(false).WaitOne();
        }
    }
}
