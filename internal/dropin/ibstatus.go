package dropin

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

// ibstatus is a request to print ports as sysfs has them.
type ibstatus struct {
	Targets []string // DEVICE or DEVICE:PORT; none for every device
}

// allPorts is the original's own mark, which a user can type too.
const allPorts = "+"

// statusLines gives each line's label, its file, and what is printed if the file is unreadable.
var statusLines = []struct{ label, file, fallback string }{
	{"default gid:\t", "gids/0", "unknown"},
	{"base lid:\t", "lid", "unknown"},
	{"sm lid:\t\t", "sm_lid", "unknown"},
	{"state:\t\t", "state", "unknown"},
	{"phys state:\t", "phys_state", "unknown"},
	{"rate:\t\t", "rate", "unknown"},
	{"link_layer:\t", "link_layer", assumedLinkLayer},
}

// parse follows a shell script: -h counts only as the first word, and an empty word ends the list.
func (r *ibstatus) parse(s *session, args []string) error {
	if len(args) > 0 && args[0] == "-h" {
		s.printf("Usage: %s %s\n\nWith no argument it shows every port of every device.\n", s.Program, s.tool.Operands)
		s.Outcome.Code = ExitFailure
		return errDone
	}
	r.Targets = args
	if end := slices.Index(args, ""); end >= 0 {
		r.Targets = args[:end]
	}
	return nil
}

func (*ibstatus) maxDuration(deadline time.Duration) time.Duration {
	return 2 * deadline // to list, and to read
}

func (r *ibstatus) serve(s *session) error {
	present, err := bounded.Within(s.Deadline, s.class().List)
	targets, named := r.Targets, len(r.Targets) > 0
	switch {
	case errors.Is(err, bounded.ErrTimeout):
		s.hintUnreadable(err)
		return fmt.Errorf("cannot list the devices: %w", err)
	case named:
	case err != nil:
		s.fatal("No devices")
		s.hintNoDevice(deviceList{})
		return errDone
	case len(present) == 0:
		targets = []string{"*"} // the script's pattern, which has matched nothing
	default:
		targets = present
	}

	ctx, cancel := s.deadline()
	defer cancel()
	for i, reading := range beginEach(targets, s.readStatus) {
		device, _ := splitTarget(targets[i])
		switch status, err := reading.Await(ctx); {
		case err == nil:
			s.printf("%s", status)
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
			s.fatal("device '%[1]s': sys files not found (%s/%[1]s/ports)", device, classPath)
			s.hintUnknownDevice(deviceList{names: present}, device)
			if named {
				return nil
			}
		default:
			s.eprintf("%s: cannot read device '%s': %v\n", s.Program, device, err)
			s.hintUnreadable(err)
			s.Outcome.Code = ExitFailure
		}
	}
	return nil
}

// fatal writes the script's kind of error, which goes to standard output.
func (s *session) fatal(format string, args ...any) {
	s.printf("Fatal error:  %s\n", fmt.Sprintf(format, args...))
	s.Outcome.Code = ExitFailure
}

// splitTarget takes what is before the first colon, and after the last.
func splitTarget(target string) (device, port string) {
	device, _, _ = strings.Cut(target, ":")
	port = target[strings.LastIndex(target, ":")+1:]
	if port == device {
		port = allPorts
	}
	return device, port
}

// readStatus prints the ports of one target. A port that does not exist is all unknown.
func (s *session) readStatus(target string) (string, error) {
	device, port := splitTarget(target)
	ports, err := s.class().At(device, "ports").List()
	if err != nil {
		return "", err
	}
	if port != allPorts {
		ports = strings.Fields(port)
	}
	var text strings.Builder
	for _, port := range ports {
		fmt.Fprintf(&text, "Infiniband device '%s' port %s status:\n", device, port)
		for _, line := range statusLines {
			words := strings.Fields(attributeOr(s.class().At(device, "ports", port), line.file, line.fallback))
			fmt.Fprintf(&text, "\t%s\n", strings.Join(append([]string{line.label}, words...), " "))
		}
		text.WriteString("\n")
	}
	return text.String(), nil
}
