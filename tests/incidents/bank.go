// bank MODE [ADDRESS]: a small service, with one fault or none. It always has a ticker, and with an
// address a listener, so that the runtime's own deadlock detector stays quiet.
package main

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"
)

type account struct {
	sync.Mutex
	balance int
}

var (
	savings, checking account
	rates             sync.RWMutex
	history           [][]*account
)

func transfer(from, to *account) {
	from.Lock()
	defer from.Unlock()
	time.Sleep(50 * time.Millisecond)
	to.Lock() // at:transfer
	to.balance++
	to.Unlock()
}

func refund(from, to *account) {
	to.Lock()
	defer to.Unlock()
	time.Sleep(50 * time.Millisecond)
	from.Lock() // at:refund
	from.balance++
	from.Unlock()
}

func withdraw(amount int) bool {
	savings.Lock() // at:withdraw
	if savings.balance < amount {
		return false
	}
	savings.balance -= amount
	savings.Unlock()
	return true
}

func rate() {
	rates.RLock() // at:rate
	rates.RUnlock()
}

func convert() {
	rates.RLock()
	defer rates.RUnlock()
	time.Sleep(100 * time.Millisecond)
	rate()
}

func audit(of *account, length time.Duration) {
	of.Lock()          // at:audit
	time.Sleep(length) // at:auditing
	of.Unlock()
}

func quote(patience time.Duration, buffer int) {
	answer := make(chan int, buffer)
	go func() { // at:spawn
		time.Sleep(5 * time.Millisecond)
		answer <- 1 // at:answer
	}()
	select {
	case <-answer:
	case <-time.After(patience):
	}
}

func archive() {
	batch := make([]*account, 1000)
	for i := range batch {
		batch[i] = &account{balance: i} // at:archive
	}
	history[time.Now().Nanosecond()/1000%len(history)] = batch
}

func interest() {
	for i, sum := 0, 0; i < 10000000; i++ {
		sum += i * i // at:interest
		checking.balance = sum
	}
}

func work(jobs chan int, done *sync.WaitGroup) {
	for range jobs { // at:work
	}
	done.Done()
}

func startPool(size int) *sync.WaitGroup {
	jobs, done := make(chan int), new(sync.WaitGroup)
	done.Add(size)
	for i := 0; i < size; i++ {
		go work(jobs, done)
	}
	return done
}

func repeat(goroutines int, task func()) {
	for i := 0; i < goroutines; i++ {
		go func() {
			for {
				task()
			}
		}()
	}
}

var modes = map[string]func(){
	"idle":     func() {},
	"opposite": func() { go transfer(&savings, &checking); go refund(&savings, &checking) },
	"forgets":  func() { repeat(3, func() { withdraw(1) }) },
	"rereads":  func() { go convert(); time.AfterFunc(50*time.Millisecond, rates.Lock) },
	"contended": func() {
		repeat(8, func() { audit(&savings, 5*time.Millisecond) })
	},
	"slow-holders": func() {
		repeat(2, func() { audit(&savings, time.Minute) })
		repeat(2, func() { audit(&checking, time.Minute) })
	},
	"in-order": func() {
		repeat(1, func() { transfer(&savings, &checking); time.Sleep(100 * time.Millisecond) })
	},
	"leaks":     func() { repeat(1, func() { quote(time.Millisecond, 0) }) },
	"buffered":  func() { repeat(1, func() { quote(time.Millisecond, 1) }) },
	"allocates": func() { history = make([][]*account, 500); repeat(2, archive) },
	"computes":  func() { repeat(6, interest) },
	"pool":      func() { startPool(5000) },
	"unclosed":  func() { done := startPool(4); go func() { done.Wait(); os.Exit(0) }() },
}

func main() {
	modes[os.Args[1]]()
	if len(os.Args) > 2 {
		http.HandleFunc("/", func(http.ResponseWriter, *http.Request) {})
		http.HandleFunc("/lost", func(http.ResponseWriter, *http.Request) {
			<-make(chan int) // at:lost
		})
		go http.ListenAndServe(os.Args[2], nil)
	}
	time.Sleep(200 * time.Millisecond)
	fmt.Println("ready")
	for range time.Tick(100 * time.Millisecond) {
	}
}
