// Command codex stands in for Codex on a Windows console: it prints its
// arguments, answers one line, and exits with 7.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "--version" {
		fmt.Println("codex-cli 0.177.4")
		return
	}
	// Under Wine a pseudo-console's child starts without standard handles.
	in, _ := os.OpenFile("CONIN$", os.O_RDWR, 0)
	out, _ := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	fmt.Fprintf(out, "args[%s]\n", strings.Join(os.Args[1:], ","))
	line, _ := bufio.NewReader(in).ReadString('\n')
	fmt.Fprintf(out, "got[%s]\n", strings.TrimSpace(line))
	os.Exit(7)
}
