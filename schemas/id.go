package schemas

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// ID derives an identifier from content, so that a replay reproduces it.
func ID(at Time, parts ...string) string {
	content := binary.AppendVarint(make([]byte, 0, 128), int64(at))
	for _, part := range parts {
		content = append(binary.AppendUvarint(content, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}
