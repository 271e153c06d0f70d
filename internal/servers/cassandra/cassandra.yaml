cluster_name: milepost
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 1

listen_address: 127.0.0.1
rpc_address: 127.0.0.1
storage_port: {{.StoragePort}}
native_transport_port: {{.NativePort}}
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "127.0.0.1:{{.StoragePort}}"

# The default, periodic, acknowledges a write before it is in the log.
commitlog_sync: batch
auto_snapshot: false

# The default looks for a native library that is not among the jars.
crypto_provider:
  - class_name: org.apache.cassandra.security.JREProvider
{{- if .KeyStore}}

authenticator: PasswordAuthenticator
client_encryption_options:
  enabled: true
  optional: true
  keystore: {{printf "%q" .KeyStore}}
  ssl_context_factory:
    class_name: org.apache.cassandra.security.PEMBasedSslContextFactory
{{- end}}
