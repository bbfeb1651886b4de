// mixed MODE: Go that calls C, and C that calls Go.
package main

/*
#include <pthread.h>
#include <unistd.h>

extern void goInner(int depth);

static volatile long sink;

__attribute__((noinline)) static void grind(long steps) { for (long i = 0; i < steps; i++) sink += i; }
__attribute__((noinline)) static void doze(void) { pause(); sink++; }
__attribute__((noinline)) static void bounce(int depth) { goInner(depth); sink++; }
__attribute__((noinline)) static void *visit(void *unused) { bounce(0); return unused; }

static void start_visitor(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, visit, NULL);
}
*/
import "C"

import (
	"fmt"
	"os"
	"syscall"
)

var spins int

//go:noinline
func compress(steps int) { C.grind(C.long(steps)) /* at:compress */ }

//go:noinline
func innermost() {
	fmt.Println("ready")
	for os.Args[1] == "spin" {
		spins++
	}
	for {
		C.doze()
	}
}

//export goInner
func goInner(depth C.int) {
	if depth == 0 {
		innermost()
	}
	C.bounce(depth - 1)
}

func main() {
	syscall.Syscall(syscall.SYS_PRCTL, 0x59616d61, ^uintptr(0), 0) // PR_SET_PTRACER_ANY
	switch os.Args[1] {
	case "long", "brief":
		fmt.Println("ready")
		for steps := map[string]int{"long": 5000000, "brief": 200}[os.Args[1]]; ; {
			compress(steps)
		}
	case "visit":
		C.start_visitor()
		select {}
	default:
		C.bounce(1)
	}
}
