// A known call chain that ends in a loop, through a method and an inlined function.
package main

import (
	"fmt"
	"syscall"
)

type till struct{ count int }

//go:noinline
func (t *till) spin_leaf() {
	for t.count++; t.count != 0; t.count |= 1 { /* at:spin_leaf */
	}
}

func inlined_step(t *till) {
	t.spin_leaf() /* at:inlined_step */
}

//go:noinline
func middle(t *till) {
	inlined_step(t) /* at:middle */
}

func main() {
	syscall.Syscall(syscall.SYS_PRCTL, 0x59616d61, ^uintptr(0), 0) // PR_SET_PTRACER_ANY
	fmt.Println("ready")
	middle(&till{})
}
