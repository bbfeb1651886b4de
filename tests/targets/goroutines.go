// goroutines MODE [COUNT]: goroutines in known places. For each line that it reads, it prints the
// addresses of what they wait for, the runtime's own dump of them all, and then "end".
package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	ledger  sync.Mutex
	table   sync.RWMutex
	group   sync.WaitGroup
	jobs    = make(chan int)
	results = make(chan int)
	frames  = make([]uintptr, 64)
	sink    int
)

func inlinedReceive() int {
	return <-jobs
}

//go:noinline
func nest(depth int) int {
	if depth == 0 {
		return inlinedReceive()
	}
	return nest(depth-1) + 1
}

func choose() {
	select {
	case <-jobs:
	case results <- 1:
	}
}

func accept() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	listener.Accept()
}

func awaitSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR2)
	<-signals
}

func awaitCondition() {
	condition := sync.NewCond(new(sync.Mutex))
	condition.L.Lock()
	condition.Wait()
}

func lockLedger() { ledger.Lock() }
func readTable()  { table.RLock() }
func writeTable() { table.Lock() }
func awaitGroup() { group.Wait() }
func send()       { results <- 1 }
func sleep()      { time.Sleep(time.Hour) }
func awaitTimer() { <-time.After(time.Hour) }
func forever()    { select {} }

func parkInEveryWay() {
	ledger.Lock()
	table.RLock()
	group.Add(1)
	go writeTable()
	for table.TryRLock() {
		table.RUnlock()
		runtime.Gosched()
	}
	for _, start := range []func(){lockLedger, lockLedger, readTable, awaitGroup, send, sleep, awaitTimer,
		forever, choose, accept, awaitSignal, awaitCondition} {
		go start() /* at:go */
	}
	go nest(3)
	go nest(200)

}

// Each side's frames lie where the other's did, so a torn read would mix them.
//
//go:noinline
func leftOuter(turn chan int) { leftInner(turn) }

//go:noinline
func leftInner(turn chan int) { turn <- 1 }

//go:noinline
func rightOuter(turn chan int) { rightInner(turn) }

//go:noinline
func rightInner(turn chan int) { <-turn }

func alternate(first, second func(chan int), turn chan int) {
	for {
		first(turn)
		second(turn)
	}
}

//go:noinline
func logWithCaller() { runtime.Callers(0, frames) /* at:callers */ }

//go:noinline
func readClock() { sink += time.Now().Nanosecond() /* at:clock */ }

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return sink
	}
	return recurse(depth-1) + 1
}

func growStack() {
	done := make(chan int)
	go func() { done <- recurse(1500) }()
	<-done
}

//go:noinline
func signalSelf() { syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGWINCH) }

//go:noinline
func dozeBelow(depth int) int {
	if depth == 0 {
		fmt.Println("deep")
		for {
			syscall.Nanosleep(&syscall.Timespec{Sec: 3600}, nil)
		}
	}
	return dozeBelow(depth-1) + 1
}

func repeat(work func()) {
	for {
		work()
	}
}

func start(mode string, count int) {
	switch mode {
	case "parked":
		parkInEveryWay()
	case "many":
		for i := 0; i < count; i++ {
			go nest(i % 4)
		}
	case "alternate":
		for i := 0; i < count; i++ {
			turn := make(chan int)
			go alternate(leftOuter, rightOuter, turn)
			go alternate(rightOuter, leftOuter, turn)
		}
	case "callers":
		go repeat(logWithCaller)
	case "clock":
		go repeat(readClock)
	case "signal":
		go repeat(signalSelf)
	case "deep":
		fmt.Println("ready")
		dozeBelow(10000)
	case "grow":
		go repeat(growStack)
	}
}

func main() {
	syscall.Syscall(syscall.SYS_PRCTL, 0x59616d61, ^uintptr(0), 0) // PR_SET_PTRACER_ANY
	count := 0
	for _, argument := range os.Args[1:] {
		if number, err := strconv.Atoi(argument); err == nil {
			count = number
		}
	}
	for _, mode := range os.Args[1:] {
		start(mode, count)
	}
	fmt.Println("ready")
	if os.Args[1] == "deaf" { // or stackshot would also sample whoever has its input
		time.Sleep(time.Hour)
	}
	dump := make([]byte, 1<<20)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Printf("%p %p %p %p %p\n\n", &ledger, &table, &group, jobs, results)
		fmt.Printf("%s\nend\n", dump[:runtime.Stack(dump, true)])
	}
}
