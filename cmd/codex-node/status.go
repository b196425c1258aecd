package main

import "github.com/spf13/cobra"

func newStatusCommand(*places) *cobra.Command { return &cobra.Command{Use: "status", Hidden: true} }
