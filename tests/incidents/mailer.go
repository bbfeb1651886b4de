// A hot spot in Go, or with an address as its argument, a healthy server.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"
)

//go:noinline
func isAddress(text string) bool {
	pattern := regexp.MustCompile(`^[\w.+-]{1,64}@(\w{1,63}\.){1,8}[a-z]{2,12}$`) // at:compile
	return pattern.MatchString(text)
}

func main() {
	fmt.Println("ready")
	if len(os.Args) > 1 {
		log.Fatal(http.ListenAndServe(os.Args[1], nil))
	}
	for !isAddress("") {
	}
}
