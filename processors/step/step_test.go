package step_test

import (
	"errors"
	"fmt"
	"testing"

	"milepost/processors/step"
	"milepost/schemas"
)

// reminder repeats a record's text ten seconds later.
type reminder struct{}

func (reminder) Record(c *step.Context, value []byte) error {
	c.Put([]byte("text"), value)
	c.WakeBy(c.Now + 10*schemas.Second)
	step.Write(c, schemas.Outcomes, &schemas.Outcome{ID: c.Key})
	if string(value) == "bad" {
		return errors.New("refused")
	}
	return nil
}

func (reminder) Wake(c *step.Context) error {
	c.Send("", c.Key, c.Get([]byte("text")))
	c.Delete([]byte("text"))
	return nil
}

func ExampleMachine() {
	m := step.NewMachine(reminder{}, nil, 0)
	fmt.Println(m.Record([]byte("van"), []byte("refuel")), m.Record([]byte("van"), []byte("bad")))
	for key, _ := m.FireNext(schemas.Minute); key != ""; key, _ = m.FireNext(schemas.Minute) {
		fmt.Println(m.Clock(), key, string(m.Out.Messages[0].Value))
	}
	// Output:
	// <nil> refused
	// 1970-01-01T00:00:10Z van refuel
}

func TestVersionsRiseAndFailedStepsLeaveNoWrite(t *testing.T) {
	m := step.NewMachine(reminder{}, nil, schemas.Hour)
	for _, text := range []string{"one", "bad", "two"} {
		_ = m.Record([]byte("van"), []byte(text))
	}
	writes, err := schemas.DecodeWrites(nil, m.Out.Writes[0])
	if first := schemas.Hour.Version(); err != nil || len(writes) != 2 || writes[0].Version != first || writes[1].Version != first+1 {
		t.Fatalf("got %v, %v", writes, err)
	}
}

func TestAnEntityWithNothingLeftIsDeleted(t *testing.T) {
	m := step.NewMachine(reminder{}, nil, 0)
	drain := func() (changes []string) {
		for c := range m.Drain(step.Log) {
			changes = append(changes, fmt.Sprint(c.Entity, "/", c.Sub, " ", c.Value != nil))
		}
		return changes
	}
	_ = m.Record([]byte("van"), []byte("one"))
	_ = m.Record([]byte("van"), make([]byte, 10_000)) // too large to share the head
	if got := fmt.Sprint(drain()); got != "[van/text true van/ true]" {
		t.Fatalf("each key should be written once: %s", got)
	}
	_, _ = m.FireNext(schemas.Minute)
	if got := fmt.Sprint(drain()); got != "[van/text false van/ false]" {
		t.Fatalf("both should be deleted: %s", got)
	}
}
