package main

import "github.com/spf13/cobra"

func newThreadsCommand(*places) *cobra.Command { return &cobra.Command{Use: "threads", Hidden: true} }
