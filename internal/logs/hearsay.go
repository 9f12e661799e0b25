package logs

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// recordsUsers matches the programs that log what people typed or sent, which can be any message at all.
var recordsUsers = lazy.Compile(`^(?i:sudo|doas|pkexec|su|login|sshd[\w-]*|crond?|snoopy|audi(?:t|td|spd?)[\w-]*|ansible[\w.-]*|httpd|nginx)$`)

func (r *Record) isOfProgram() bool { return r.Program != "" && r.Program != kernel }

func (r *Record) isOfUsers() bool { return r.isOfProgram() && recordsUsers().MatchString(r.Program) }

// QuotesKernel reports whether any words of the kernel in the record are only
// quoted by a program. One that passes a message on puts nothing before it but its tag.
func (r *Record) QuotesKernel() bool {
	_, said, _ := strings.Cut(r.Text, ": ")
	_, second, _ := strings.Cut(said, " ")
	return r.isOfProgram() && !isKeyword(r.Text) && !isKeyword(said) && !startsWithAddress().MatchString(second)
}

var startsWithAddress = lazy.Compile(`^[0-9a-f:.]{12,}: `)
