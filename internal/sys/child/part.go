package child

import (
	"encoding/json"
	"reflect"
)

// A part is one line of the stream. It holds the fields of a result that are set, by their positions in the struct.
//
// The first use of a struct in JSON prepares every type within it, which takes a millisecond for a host's facts.
// Sending single fields prepares only the types that occur.
type part[Field any] map[int]Field

func split[Result any](result *Result) part[any] {
	p, value := part[any]{}, reflect.ValueOf(result).Elem()
	for i := range value.NumField() {
		if field := value.Field(i); !field.IsZero() {
			p[i] = field.Addr().Interface()
		}
	}
	return p
}

// merge replaces the fields that a part has, or adds to them if they are maps.
func merge[Result any](result *Result, p part[json.RawMessage]) error {
	value := reflect.ValueOf(result).Elem()
	for i, encoded := range p {
		if err := json.Unmarshal(encoded, value.Field(i).Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}
