package hw

import "strconv"

// ParseNumber reads decimal, or hexadecimal after 0x.
func ParseNumber[T ~uint8 | ~uint16 | ~uint32](s string) (T, error) {
	n, err := strconv.ParseUint(s, 0, 32)
	if err == nil && uint64(T(n)) != n {
		err = strconv.ErrRange
	}
	return T(n), err
}
