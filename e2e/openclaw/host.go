package openclaw

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Host is one node's part of the sidebar. Its methods make the sidebar's calls.
type Host struct {
	Node
	operator *Operator
}

// Row is a thread in the list.
type Row struct {
	ThreadID    string `json:"threadId"`
	Name        string `json:"name"`
	Cwd         string `json:"cwd"`
	Status      string `json:"status"`
	CanContinue bool   `json:"canContinue"`
}

// Listing is one page of a host's threads.
type Listing struct {
	Rows             []Row  `json:"sessions"`
	NextCursor       string `json:"nextCursor"`
	CanStartTerminal bool   `json:"canStartTerminal"`
	Error            *Error `json:"error"`
}

// Item is one entry of a transcript.
type Item struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Text string `json:"text"`
}

// Page is part of a transcript, newest item first.
type Page struct {
	Items      []Item `json:"items"`
	NextCursor string `json:"nextCursor"`
}

// HostID is the catalog's name for the node.
func (h *Host) HostID() string { return "node:" + h.ID }

func (h *Host) params(more Params) Params {
	params := Params{"catalogId": "codex", "hostId": h.HostID()}
	maps.Copy(params, more)
	return params
}

// List returns a page of threads. more adds parameters, such as search or limitPerHost.
func (h *Host) List(ctx context.Context, more Params) (Listing, error) {
	var answer struct {
		Catalogs []struct {
			Hosts []Listing `json:"hosts"`
			Error *Error    `json:"error"`
		} `json:"catalogs"`
	}
	params := Params{"catalogId": "codex", "hostIds": []string{h.HostID()}}
	maps.Copy(params, more)
	if err := h.operator.Call(ctx, "sessions.catalog.list", params, &answer); err != nil {
		return Listing{}, err
	}
	for _, catalog := range answer.Catalogs {
		if catalog.Error != nil {
			return Listing{}, catalog.Error
		}
		if len(catalog.Hosts) > 0 {
			listing := catalog.Hosts[0]
			if listing.Error != nil {
				return Listing{}, listing.Error
			}
			return listing, nil
		}
	}
	return Listing{}, fmt.Errorf("the catalog has no host %q", h.Name)
}

// Row returns a thread's row, which must be on the first page.
func (h *Host) Row(ctx context.Context, thread string) (Row, error) {
	listing, err := h.List(ctx, nil)
	if err != nil {
		return Row{}, err
	}
	i := slices.IndexFunc(listing.Rows, func(row Row) bool { return row.ThreadID == thread })
	if i < 0 {
		return Row{}, fmt.Errorf("thread %s is not among %+v", thread, listing.Rows)
	}
	return listing.Rows[i], nil
}

// Read returns a page of a transcript. The first page has no cursor.
func (h *Host) Read(ctx context.Context, thread string, limit int, cursor string) (Page, error) {
	params := h.params(Params{"threadId": thread, "limit": limit})
	if cursor != "" {
		params["cursor"] = cursor
	}
	var page Page
	err := h.operator.Call(ctx, "sessions.catalog.read", params, &page)
	return page, err
}

// Transcript returns every item of a thread, oldest first, reading limit at a time.
func (h *Host) Transcript(ctx context.Context, thread string, limit int) ([]Item, error) {
	var items []Item
	for cursor := ""; ; {
		page, err := h.Read(ctx, thread, limit, cursor)
		if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		cursor = page.NextCursor
		if cursor == "" {
			slices.Reverse(items)
			return items, nil
		}
	}
}

// Invoke sends one command to the node, past the plugin, and returns its payload.
func (h *Host) Invoke(ctx context.Context, command string, params Params) (jsontext.Value, error) {
	var answer struct {
		Payload jsontext.Value `json:"payload"`
	}
	err := h.operator.Call(ctx, "node.invoke",
		Params{"nodeId": h.ID, "command": command, "params": params, "idempotencyKey": rand.Text()}, &answer)
	return answer.Payload, err
}
