// Works on the runtime's own stack: in C, in the garbage collector and in the write barrier.
package main

/*
static volatile long sink;
__attribute__((noinline)) static void in_c(void) { for (long i = 0; i < 100000000; i++) sink++; }
static void enter_c(void) { in_c(); sink++; }
*/
import "C"
import "runtime"

type node struct{ next *node }

var list, last *node

//go:noinline
func collect() {
	for i := 0; i < 500000; i++ {
		list = &node{list}
	}
	for i := 0; i < 5; i++ {
		runtime.GC()
	}
}

//go:noinline
func callC() { C.enter_c() }

// The barrier is on only while the collector marks.
//
//go:noinline
func rewire() {
	go func() {
		for {
			runtime.GC()
		}
	}()
	for i := 0; i < 40; i++ {
		for at := list; at != nil; at = at.next {
			last = at
		}
	}
}

func main() {
	callC()
	collect()
	rewire()
}
