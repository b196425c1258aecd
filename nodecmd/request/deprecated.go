package request

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

type permitKey struct{}

// WithPermit carries a permit to Reserve.
//
// Deprecated: pass the Permit.
func WithPermit(call func(context.Context, []byte) (jsontext.Value, error)) func(context.Context, []byte, *Permit) (jsontext.Value, error) {
	return func(ctx context.Context, params []byte, p *Permit) (jsontext.Value, error) {
		return call(context.WithValue(ctx, permitKey{}, p), params)
	}
}

// Reserve calls that of the context's permit.
//
// Deprecated: use Permit.Reserve.
func Reserve(ctx context.Context, bytes int64) error {
	p, _ := ctx.Value(permitKey{}).(*Permit)
	return p.Reserve(bytes)
}
