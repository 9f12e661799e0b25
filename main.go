// Ibdoctor says what is wrong with InfiniBand on a host, and what to do next.
package main

import (
	"os"

	"github.com/ibdoctor/ibdoctor/cmd"
)

func main() { os.Exit(cmd.Main()) }
