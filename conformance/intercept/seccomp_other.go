//go:build !linux || !(amd64 || arm64)

package intercept

import "errors"

func attach(bool, func(Request)) error {
	return errors.New("system calls can be intercepted only on Linux, on amd64 and arm64")
}
