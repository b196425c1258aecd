package main

import "github.com/spf13/cobra"

func newRelayCommand(*places) *cobra.Command { return &cobra.Command{Use: "relay", Hidden: true} }
