package api

import (
	"github.com/danielgtaylor/huma/v2"

	"milepost/schemas"
)

// ByID is the parameter that names an entity.
type ByID struct {
	ID string `path:"id" maxLength:"128"`
}

// Resolve refuses an id that no entity can have.
func (b ByID) Resolve(huma.Context) []error {
	if err := schemas.CheckKey([]byte(b.ID)); err != nil {
		return []error{&huma.ErrorDetail{Location: "path.id", Message: err.Error()}}
	}
	return nil
}
