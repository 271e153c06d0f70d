// Package registry serves Confluent's Schema Registry API for Milepost's own
// schemas, so that stock serializers and deserializers work.
//
// It stores nothing. Registering a schema that it knows returns its id, and
// any other is refused.
package registry

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"milepost/schemas"
)

// Registry maps each subject, such as "TOPIC-value", to its schema's versions.
type Registry map[string][]*schemas.Schema

// refusal is the API's error. Its code starts with the HTTP status.
type refusal struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

var (
	noSubject = &refusal{40401, "Subject not found."}
	noVersion = &refusal{40402, "Version not found."}
	noSchema  = &refusal{40403, "Schema not found."}
)

type version struct {
	Subject    string `json:"subject,omitempty"`
	Version    int    `json:"version,omitempty"`
	ID         int    `json:"id"`
	SchemaType string `json:"schemaType"`
	Schema     string `json:"schema"`
}

func describe(subject string, s *schemas.Schema) any {
	return version{Subject: subject, Version: s.Version, ID: s.ID, SchemaType: "AVRO", Schema: s.Text}
}

func bare(_ string, s *schemas.Schema) any { return json.RawMessage(s.Text) }

const maxBodyBytes = 1 << 20

// Handler serves the API from its root.
func (reg Registry) Handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, answer func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
			body := answer(r)
			if e, ok := body.(*refusal); ok {
				w.WriteHeader(e.Code / 100)
			}
			_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
		})
	}
	// found routes to a schema that the request names in some way.
	found := func(pattern string, find func(*http.Request) (*schemas.Schema, *refusal), show func(string, *schemas.Schema) any) {
		route(pattern, func(r *http.Request) any {
			s, refused := find(r)
			if refused != nil {
				return refused
			}
			return show(r.PathValue("subject"), s)
		})
	}
	constant := func(pattern string, body any) { route(pattern, func(*http.Request) any { return body }) }

	constant("/", &refusal{40400, "This registry serves Milepost's own schemas, and has no such route."})
	constant("GET /{$}", struct{}{})
	constant("GET /schemas/types", []string{"AVRO"})
	constant("GET /subjects", slices.Sorted(maps.Keys(reg)))
	for _, pattern := range []string{"GET /config", "GET /config/{subject}"} {
		constant(pattern, map[string]string{"compatibilityLevel": "BACKWARD_TRANSITIVE"})
	}
	found("GET /schemas/ids/{id}", byID, describe)
	found("GET /schemas/ids/{id}/schema", byID, bare)
	found("GET /schemas/ids/{id}/subjects", byID, func(_ string, s *schemas.Schema) any { return reg.subjectsOf(s) })
	found("GET /schemas/ids/{id}/versions", byID, func(_ string, s *schemas.Schema) any {
		versions := []any{}
		for _, subject := range reg.subjectsOf(s) {
			versions = append(versions, describe(subject, s))
		}
		return versions
	})
	found("GET /subjects/{subject}/versions", reg.byVersion, func(subject string, _ *schemas.Schema) any {
		var numbers []int
		for _, s := range reg[subject] {
			numbers = append(numbers, s.Version)
		}
		return numbers
	})
	found("GET /subjects/{subject}/versions/{version}", reg.byVersion, describe)
	found("GET /subjects/{subject}/versions/{version}/schema", reg.byVersion, bare)
	found("POST /subjects/{subject}", reg.byText, describe)
	found("POST /subjects/{subject}/versions", func(r *http.Request) (*schemas.Schema, *refusal) {
		s, refused := reg.byText(r)
		if refused == noSchema {
			refused = &refusal{40901, "Only Milepost's own schemas can be registered: use the subject's latest version."}
		}
		return s, refused
	}, describe)
	return mux
}

func (reg Registry) subjectsOf(s *schemas.Schema) []string {
	subjects := []string{}
	for _, subject := range slices.Sorted(maps.Keys(reg)) {
		if slices.Contains(reg[subject], s) {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

func byID(r *http.Request) (*schemas.Schema, *refusal) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if s := schemas.Known.ByID(id); s != nil {
		return s, nil
	}
	return nil, noSchema
}

func (reg Registry) byVersion(r *http.Request) (*schemas.Schema, *refusal) {
	versions, name := reg[r.PathValue("subject")], r.PathValue("version")
	switch n, err := strconv.Atoi(name); {
	case len(versions) == 0:
		return nil, noSubject
	case name == "" || name == "latest" || n == -1:
		return versions[len(versions)-1], nil
	case err != nil || n < 1:
		return nil, &refusal{42202, `A version is a positive number or "latest".`}
	case n > len(versions):
		return nil, noVersion
	default:
		return versions[n-1], nil
	}
}

func (reg Registry) byText(r *http.Request) (*schemas.Schema, *refusal) {
	versions := reg[r.PathValue("subject")]
	if len(versions) == 0 {
		return nil, noSubject
	}
	var body struct{ Schema string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, &refusal{42201, "The body must be JSON with a schema: " + err.Error()}
	}
	for _, s := range versions {
		if s.Matches(body.Schema) {
			return s, nil
		}
	}
	return nil, noSchema
}
