// Package api is what all HTTP routes share: who may call them, request ids,
// RFC 9457 problems, paging and the OpenAPI document.
package api

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base32"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"milepost/internal/metrics"
	"milepost/schemas"
)

// API is the HTTP server's handler. A route needs the admin token unless it was
// added with Public, so that forgetting errs on the safe side.
type API struct {
	huma.API
	mux     *http.ServeMux
	public  map[string]bool // by pattern
	token   [sha256.Size]byte
	metrics *metrics.Metrics
}

// New returns an API with only its OpenAPI document.
func New(adminToken string, m *metrics.Metrics) *API {
	a := &API{mux: http.NewServeMux(), public: map[string]bool{}, token: sha256.Sum256([]byte(adminToken)), metrics: m}
	config := huma.DefaultConfig("Milepost", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[schemas.Time](), reflect.TypeFor[time.Time]())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Formats = maps.Clone(config.Formats)
	config.Formats["application/x-www-form-urlencoded"] = huma.DefaultJSONFormat // as curl -d labels it
	a.API = humago.New(a.mux, config)
	a.Public("GET /openapi.json", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusOK, a.OpenAPI())
	}))
	return a
}

// Public adds a route that anyone may call.
func (a *API) Public(pattern string, h http.Handler) {
	a.public[pattern] = true
	a.mux.Handle(pattern, h)
}

// Handler answers a request, or returns the problem to answer with.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		WriteProblem(w, err)
	}
}

// Raw adds a route that reads and writes its own bodies, as op documents.
func (a *API) Raw(op *huma.Operation, h Handler) {
	op.Responses["default"] = &huma.Response{Description: "Error", Content: a.Content("application/problem+json", huma.ErrorModel{})}
	a.OpenAPI().AddOperation(op)
	a.mux.Handle(op.Method+" "+op.Path, h)
}

// Guarded is Raw for a route that takes more than the admin token, and must check for itself.
func (a *API) Guarded(op *huma.Operation, h Handler) {
	a.public[op.Method+" "+op.Path] = true
	a.Raw(op, h)
}

// Content documents a body of v's type.
func (a *API) Content(mediaType string, v any) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: a.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(v), true, "")}}
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

// KeepOpen lifts the server's read deadline, which is for bodies, and would end a long reply.
func KeepOpen(w http.ResponseWriter) { _ = http.NewResponseController(w).SetReadDeadline(time.Time{}) }

type requestKey struct{}

type request struct{ id, seed string }

// RequestID returns the id that follows a request through the topics and logs.
func RequestID(ctx context.Context) string {
	r, _ := ctx.Value(requestKey{}).(request)
	return r.id
}

func (a *API) seed(r *http.Request) string {
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		return string(a.token[:]) + r.Method + r.URL.EscapedPath() + " " + key
	}
	return ""
}

// Secret returns text that cannot be guessed. For one purpose it is the same
// whenever a request is repeated with its Idempotency-Key, and then repeatable is set.
func Secret(ctx context.Context, purpose []byte) (text string, repeatable bool) {
	r, _ := ctx.Value(requestKey{}).(request)
	if r.seed == "" {
		return rand.Text(), false
	}
	mac := hmac.New(sha256.New, []byte(r.seed))
	mac.Write(purpose)
	return base32.StdEncoding.EncodeToString(mac.Sum(nil))[:26], true
}

var plainID = regexp.MustCompile(`^[\w.:-]{1,64}$`)

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started, id := time.Now(), r.Header.Get("X-Request-Id")
	if !plainID.MatchString(id) {
		id = rand.Text()[:16]
	}
	w.Header().Set("X-Request-Id", id)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	reply := &recorder{ResponseWriter: w, status: http.StatusOK}

	switch unmatched, route := a.mux.Handler(r); {
	case route == "":
		// The mux knows whether the path or the method is wrong, but says so in plain text.
		probe := httptest.NewRecorder()
		unmatched.ServeHTTP(probe, r)
		w.Header()["Allow"] = probe.Header()["Allow"]
		WriteProblem(w, huma.NewError(max(probe.Code, http.StatusNotFound), "see /openapi.json for the routes"))
		return
	case a.public[route] || a.IsAdmin(Bearer(r)):
		a.mux.ServeHTTP(reply, r.WithContext(context.WithValue(r.Context(), requestKey{}, request{id, a.seed(r)})))
		a.observe(route, reply, id, started)
	default:
		WriteProblem(reply, Unauthorized("Bearer", "send the admin token as Authorization: Bearer TOKEN"))
		a.observe(route, reply, id, started)
	}
}

// BearerProtocol is the WebSocket subprotocol that a token may follow, since a
// browser can set no header there, and a URL would be logged.
const BearerProtocol = "bearer"

// Bearer returns a request's token, or "".
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	if protocol, token, _ := strings.Cut(r.Header.Get("Sec-WebSocket-Protocol"), ","); protocol == BearerProtocol {
		return strings.TrimSpace(token)
	}
	return ""
}

// IsAdmin reports whether a token may do everything.
func (a *API) IsAdmin(token string) bool {
	given := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(given[:], a.token[:]) == 1
}

// observe names the route rather than the path, which may hold a secret.
func (a *API) observe(route string, reply *recorder, id string, started time.Time) {
	took := time.Since(started)
	a.metrics.Requests.WithLabelValues(route, strconv.Itoa(reply.status)).Observe(took.Seconds())
	slog.Debug("request", "request_id", id, "route", route, "status", reply.status, "seconds", took.Seconds())
}

type recorder struct {
	http.ResponseWriter
	status int
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
