// Reads the programs of go_channels.py as JSON, and prints what each step gives, a program a line.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

type program struct {
	Size  int
	Steps []string
}

func perform(ch chan int, step string, number int) (result string) {
	defer func() {
		if value := recover(); value != nil {
			result = fmt.Sprint("panic: ", value)
		}
	}()
	switch step {
	case "send":
		select {
		case ch <- number:
			return "sent"
		default:
			return "would wait"
		}
	case "receive":
		select {
		case item, ok := <-ch:
			if !ok {
				return "end"
			}
			return fmt.Sprint("got ", item)
		default:
			return "would wait"
		}
	case "close":
		close(ch)
		return "closed"
	default:
		return fmt.Sprint("length ", len(ch))
	}
}

func main() {
	var programs []program
	if err := json.NewDecoder(os.Stdin).Decode(&programs); err != nil {
		panic(err)
	}
	output := json.NewEncoder(os.Stdout)
	for _, p := range programs {
		ch := make(chan int, p.Size)
		results := make([]string, len(p.Steps))
		for number, step := range p.Steps {
			results[number] = perform(ch, step, number)
		}
		if err := output.Encode(results); err != nil {
			panic(err)
		}
	}
}
