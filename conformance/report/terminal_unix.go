//go:build !windows

package report

import "os"

func understandsEscapes(*os.File) bool { return true }
