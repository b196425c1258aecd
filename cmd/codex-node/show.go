package main

import "github.com/spf13/cobra"

func newShowCommand(*places) *cobra.Command { return &cobra.Command{Use: "show", Hidden: true} }
