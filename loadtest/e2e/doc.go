// Package e2e tests the built binary as its users meet it.
//
// The same tests run on the embedded broker and store, and under the cluster
// tag on real Kafka and Cassandra, reached by TLS with credentials.
package e2e
