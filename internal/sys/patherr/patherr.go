// Package patherr shortens errors for messages that name the file themselves.
package patherr

import (
	"errors"
	"io/fs"
)

// Cause returns err without the operation and path that package os adds.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
