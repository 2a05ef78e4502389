// Builds the error trees that it reads from stdin, and prints what package errors says of them.
// go_errors.py makes the trees and describes both formats.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

type step struct {
	Op    string
	Text  string
	Parts []int
}

// Compared by identity, and may have a cause.
type pathError struct {
	text  string
	cause error
}

func (e *pathError) Error() string { return e.text }
func (e *pathError) Unwrap() error { return e.cause }

// Compared by value.
type codeError struct{ text string }

func (e codeError) Error() string { return e.text }

func build(s step, parts []error) error {
	switch s.Op {
	case "new":
		return errors.New(s.Text)
	case "code":
		return codeError{s.Text}
	case "path":
		return &pathError{s.Text, parts[0]}
	case "wrap":
		if parts[0] == nil {
			return nil // fmt.Errorf has no answer for nil.
		}
		return fmt.Errorf("%s: %w", s.Text, parts[0])
	default:
		return errors.Join(parts...)
	}
}

func find[E error](err error) error {
	var match E
	if errors.As(err, &match) {
		return match
	}
	return nil
}

func describe(err error, nodes []error) []any {
	var message string
	if err != nil {
		message = err.Error()
	}
	var is strings.Builder
	for _, target := range nodes {
		is.WriteString(map[bool]string{false: "0", true: "1"}[errors.Is(err, target)])
	}
	at := func(e error) int { return slices.Index(nodes, e) }
	members := []int{}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, member := range joined.Unwrap() {
			members = append(members, at(member))
		}
	}
	return []any{message, is.String(), at(errors.Unwrap(err)),
		at(find[*pathError](err)), at(find[codeError](err)), members}
}

func main() {
	var trees [][]step
	if err := json.NewDecoder(os.Stdin).Decode(&trees); err != nil {
		panic(err)
	}
	for _, steps := range trees {
		nodes := []error{nil}
		for _, s := range steps {
			var parts []error
			for _, at := range s.Parts {
				parts = append(parts, nodes[at])
			}
			nodes = append(nodes, build(s, parts))
		}
		var answers [][]any
		for _, err := range nodes {
			answers = append(answers, describe(err, nodes))
		}
		if err := json.NewEncoder(os.Stdout).Encode(answers); err != nil {
			panic(err)
		}
	}
}
