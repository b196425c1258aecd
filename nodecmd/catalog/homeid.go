package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"codex-node/nodecmd/request"
)

// HomeID stands for the home in each page of the list, without giving its path away.
// A Gateway saves it with a chat and sends it back, so that a node which has since
// been pointed at another home is noticed. It must therefore never change for a home.
func (c *Catalog) HomeID() string {
	dir, err := filepath.EvalSymlinks(c.Home.Dir)
	if err != nil {
		dir = c.Home.Dir // it has no threads for a chat to be saved with
	}
	sum := sha256.Sum256([]byte(dir))
	return hex.EncodeToString(sum[:16])
}

// CheckHomeID refuses the params of a command if they name another home.
func (c *Catalog) CheckHomeID(params []byte) error {
	if id := request.Parse(params).HomeID; id != "" && id != c.HomeID() {
		return request.Invalid("sourceHomeId is that of another Codex home than this node serves; open the thread again from the sidebar")
	}
	return nil
}
