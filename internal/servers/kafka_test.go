//go:build cluster

package servers_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"milepost/internal/servers"
)

func TestKafkaLogins(t *testing.T) {
	k := startKafka(t, servers.KafkaOptions{Secure: true})
	mechanisms := func(password string) []sasl.Mechanism {
		return []sasl.Mechanism{
			plain.Auth{User: k.User, Pass: password}.AsMechanism(),
			scram.Auth{User: k.User, Pass: password}.AsSha256Mechanism(),
			scram.Auth{User: k.User, Pass: password}.AsSha512Mechanism(),
		}
	}
	login := func(m sasl.Mechanism) []kgo.Opt {
		return []kgo.Opt{kgo.SeedBrokers(k.SecureAddrs...), kgo.DialTLSConfig(trust(t, k.CAFile)), kgo.SASL(m)}
	}

	for _, m := range mechanisms(k.Password) {
		t.Run(m.Name(), func(t *testing.T) {
			createTopic(t, m.Name(), login(m)...)
			commit(t, m.Name(), "hello", login(m)...)
			expect(t, m.Name(), []string{"hello"}, login(m)...)
		})
	}
	for _, m := range mechanisms("wrong") {
		client := connect(t, login(m)...)
		if err := client.Ping(soon(t)); !errors.Is(err, kerr.SaslAuthenticationFailed) {
			t.Errorf("%s with a wrong password: got %v, want a refusal", m.Name(), err)
		}
	}
}

func TestKafkaSurvivesLosingABroker(t *testing.T) {
	k := startKafka(t, servers.KafkaOptions{Brokers: 3})
	seeds := kgo.SeedBrokers(k.Addrs...)
	createTopic(t, "fixes", seeds)
	commit(t, "fixes", "before", seeds)

	leader := describe(t, "fixes", seeds).Leader
	victim := k.Nodes[leader-1]
	victim.Kill()
	commit(t, "fixes", "during", seeds)
	check(t, victim.Start(t.Context()))

	restarted := kgo.SeedBrokers(k.Addrs[leader-1])
	if isr := describe(t, "fixes", restarted).ISR; len(isr) != 3 {
		t.Errorf("in sync after the restart: %v, want all three", isr)
	}
	expect(t, "fixes", []string{"before", "during"}, restarted)
}

func TestKafkaExplainsABadSetting(t *testing.T) {
	opts := servers.KafkaOptions{Config: map[string]string{"num.io.threads": "many"}}
	k, err := servers.StartKafka(t.Context(), t.TempDir(), opts)
	if err == nil {
		k.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "num.io.threads") {
		t.Fatalf("got %v, want an error that names the setting", err)
	}
}

func startKafka(t *testing.T, opts servers.KafkaOptions) *servers.Kafka {
	t.Helper()
	began := time.Now()
	k, err := servers.StartKafka(t.Context(), t.TempDir(), opts)
	check(t, err)
	t.Cleanup(k.Close)
	t.Logf("started in %v", time.Since(began))
	return k
}

func connect(t *testing.T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.MetadataMinAge(100*time.Millisecond))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func createTopic(t *testing.T, topic string, opts ...kgo.Opt) {
	t.Helper()
	_, err := kadm.NewClient(connect(t, opts...)).CreateTopic(soon(t), 1, -1, nil, topic)
	check(t, err)
}

func describe(t *testing.T, topic string, opts ...kgo.Opt) kadm.PartitionDetail {
	t.Helper()
	topics, err := kadm.NewClient(connect(t, opts...)).ListTopics(soon(t), topic)
	check(t, errors.Join(err, topics.Error()))
	return topics[topic].Partitions[0]
}

// commit writes one record in a transaction.
func commit(t *testing.T, topic, value string, opts ...kgo.Opt) {
	t.Helper()
	client := connect(t, append(opts, kgo.TransactionalID(topic+value))...)
	check(t, client.BeginTransaction())
	check(t, client.ProduceSync(soon(t), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	check(t, client.EndTransaction(soon(t), kgo.TryCommit))
}

// expect reads a topic's committed records as a member of a new group.
func expect(t *testing.T, topic string, want []string, opts ...kgo.Opt) {
	t.Helper()
	client := connect(t, append(opts, kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))...)
	var got []string
	for len(got) < len(want) {
		fetches := client.PollFetches(soon(t))
		check(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	if !slices.Equal(got, want) {
		t.Fatalf("read %q, want %q", got, want)
	}
}
