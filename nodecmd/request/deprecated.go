package request

import "context"

type permitKey struct{}

// WithPermit carries a permit to Reserve.
//
// Deprecated: pass the Permit.
func WithPermit(ctx context.Context, p *Permit) context.Context {
	return context.WithValue(ctx, permitKey{}, p)
}

// Reserve calls that of the context's permit.
//
// Deprecated: use Permit.Reserve.
func Reserve(ctx context.Context, bytes int64) error {
	p, _ := ctx.Value(permitKey{}).(*Permit)
	return p.Reserve(bytes)
}
