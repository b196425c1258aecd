package main

import "github.com/spf13/cobra"

func newServiceCommands(*places) []*cobra.Command { return []*cobra.Command{newSuperviseCommand()} }
