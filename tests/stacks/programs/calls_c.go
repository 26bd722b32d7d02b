// Works on the runtime's own stack: in C, and in the garbage collector.
package main

/*
static volatile long sink;
__attribute__((noinline)) static void in_c(void) { for (long i = 0; i < 100000000; i++) sink++; }
static void enter_c(void) { in_c(); sink++; }
*/
import "C"
import "runtime"

type node struct{ next *node }

var list *node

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

func main() {
	callC()
	collect()
}
