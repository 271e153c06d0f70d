package schemas

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxKeyBytes bounds an entity's id.
const MaxKeyBytes = 128

var (
	errKeyLength = fmt.Errorf("an id must be 1 to %d bytes long", MaxKeyBytes)
	errKeyText   = errors.New("an id must be UTF-8 text without control characters")
)

// CheckKey says why a record's key cannot be an entity's id.
func CheckKey(key []byte) error {
	if len(key) == 0 || len(key) > MaxKeyBytes {
		return errKeyLength
	}
	for _, b := range key {
		if b < ' ' || b == 0x7f {
			return errKeyText
		}
	}
	if !utf8.Valid(key) {
		return errKeyText
	}
	return nil
}
