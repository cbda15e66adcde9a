package shell

const (
	copyOptions     = "-S --suffix -m -o -g --mode --owner --group"
	targetDirectory = "-t --target-directory"
	curlOptions     = "-H -d -X -u -A -e -F -w -m -b -T -x -K --header --data --request --user --max-time --write-out"
	goOptions       = "-C -run -bench -count -tags -ldflags -gcflags -timeout -mod -p"
)

// writers is static data, which costs nothing at start-up.
var writers = []writer{
	// Files.
	{names: "rm rmdir unlink trash rimraf", operands: everyOperand, change: removal},
	{names: "mkdir mkdirp mkfifo", valued: "-m --mode", operands: everyOperand},
	{names: "touch", valued: "-d -t -r --date --reference", operands: everyOperand},
	{names: "truncate fallocate shred", valued: "-s -r -l -n --size --reference --length", operands: everyOperand},
	{names: "tee sponge dos2unix unix2dos strip", operands: everyOperand},
	{names: "cp gcp", valued: copyOptions, outputs: targetDirectory, operands: destination},
	{names: "install", valued: copyOptions, outputs: targetDirectory, operands: destination, unless: "-d --directory"},
	{names: "install", valued: copyOptions, operands: everyOperand, when: "-d --directory"},
	{names: "mv gmv", valued: "-S " + targetDirectory, operands: sources, change: removal},
	{names: "mv gmv", valued: "-S", outputs: targetDirectory, operands: destination},
	{names: "mv gmv", valued: "-S", outputs: targetDirectory, operands: destination, change: ofEntry},
	{names: "ln link", outputs: targetDirectory, operands: destination, here: true, change: ofEntry},
	{names: "chmod", firstFrom: "--reference", operands: laterOperands, unless: "-x -w -r"},
	{names: "chmod", operands: everyOperand, when: "-x -w -r"},
	{names: "chown chgrp", firstFrom: "--reference", operands: laterOperands},
	{names: "rename", operands: laterOperands, unless: "-n", change: removal},
	{names: "rsync", valued: "-e -f --exclude --include --filter --exclude-from --files-from", operands: destination, unless: "-n --list-only"},
	{names: "scp", valued: "-i -o -P -F -J", operands: destination},
	{names: "aws", verbs: "s3/cp s3/sync s3/mv", valued: "--profile --region --exclude --include", operands: destination},
	{names: "gsutil", verbs: "cp rsync mv", operands: destination},
	{names: "split csplit", valued: "-l -b -n -a -C", operands: laterOperands, here: true},

	// Editors of text.
	{names: "sed gsed", attached: "-i", firstFrom: "-e -f --expression --file", when: "-i --in-place", operands: laterOperands},
	{names: "perl ruby", attached: "-i -M -m -I -F -r", firstFrom: "-e -E", when: "-i", operands: laterOperands},
	{names: "awk gawk", valued: "-i -v -F", firstFrom: "-f", when: "-i", operands: laterOperands},
	{names: "yq", when: "-i --inplace --in-place", operands: destination},
	{names: "sd", valued: "-f -n", operands: thirdOnwards, unless: "-p --preview"},
	{names: "sg ast-grep", valued: "-p -r -l --pattern --rewrite --lang", when: "-U --update-all", here: true},
	{names: "ed ex vi vim nvim nano", valued: "-c -u --cmd", operands: lastOperand},
	{names: "patch", valued: "-p -i -F -r --input", outputs: "-o -d --output --directory", operands: firstOperand, here: true, unless: "-C --check"},
	{names: "sort shuf iconv pandoc base64", valued: "-t -k -f", outputs: "-o --output"},
	{names: "uniq", valued: "-f -s -w", operands: laterOperands},

	// Archives and downloads.
	{names: "unzip", outputs: "-d", here: true, unless: "-l -t -p -v -Z -c"},
	{names: "zip", valued: "-x", operands: firstOperand},
	{names: "7z 7za", verbs: "x e", attached: "-p", outputs: "-o", here: true},
	{names: "7z 7za", verbs: "a", operands: firstOperand},
	{names: "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", outputs: "-o", operands: everyOperand, unless: "-c -t -l --stdout --test --list", change: removal},
	{names: "curl", valued: curlOptions, outputs: "-o -D -c --output --dump-header --cookie-jar --output-dir"},
	{names: "curl", valued: curlOptions + " -o", when: "-O --remote-name", unless: "--output-dir", here: true},
	{names: "wget", outputs: "-O -P --output-document --directory-prefix", here: true, unless: "--spider"},
	{names: "gh", verbs: "pr/checkout repo/sync", here: true},
	{names: "gh", verbs: "repo/clone", operands: laterOperands, here: true},
	{names: "gh", verbs: "release/download run/download", outputs: "-D -O --dir --output", here: true},

	// What git writes besides the checkout that it runs in.
	{names: "git", verbs: "init", valued: "-b --initial-branch --template", operands: firstOperand, here: true},
	{names: "git", verbs: "worktree/remove worktree/move", operands: everyOperand},
	{names: "git", verbs: "format-patch", outputs: "-o --output-directory", here: true, unless: "--stdout"},
	{names: "git", verbs: "archive", outputs: "-o --output"},
	{names: "git", verbs: "diff log show", outputs: "--output"},
	{names: "git", verbs: "bundle/create merge-file", operands: firstOperand, unless: "-p --stdout"},

	// Formatters and linters.
	{names: "gofmt goimports gofumpt golines shfmt", valued: "-r -local -i -m", longOnly: true, when: "-w --write", operands: everyOperand},
	{names: "prettier", valued: "--config --ignore-path --log-level --parser --plugin --tab-width --print-width", when: "-w --write", operands: everyOperand},
	{names: "eslint stylelint oxlint standard markdownlint markdownlint-cli2", valued: "-c -f --config --ext --format --rule --max-warnings", when: "--fix", operands: everyOperand, here: true},
	{names: "biome", verbs: "check format lint", when: "--write --fix --apply --apply-unsafe", operands: everyOperand, here: true},
	{names: "black isort rustfmt stylua swiftformat", valued: "-l --line-length --profile --config --edition --exclude", operands: everyOperand, unless: "-c --check --check-only --diff --lint"},
	{names: "ruff", verbs: "format", valued: "--config --line-length", operands: everyOperand, here: true, unless: "--check --diff"},
	{names: "ruff", verbs: "check", valued: "--config --select --ignore", when: "--fix --fix-only --add-noqa", operands: everyOperand, here: true, unless: "--diff"},
	{names: "autopep8 yapf autoflake docformatter", when: "-i --in-place", operands: everyOperand},
	{names: "clang-format", longOnly: true, when: "-i", operands: everyOperand, unless: "-n"},
	{names: "codespell typos", when: "-w --write-changes", operands: everyOperand, here: true},
	{names: "rubocop standardrb", when: "-a -A -x --autocorrect --autocorrect-all --auto-correct --fix", operands: everyOperand, here: true},
	{names: "golangci-lint swiftlint", when: "--fix", here: true},
	{names: "golangci-lint deno dprint zig", verbs: "fmt", operands: everyOperand, here: true, unless: "--check --diff"},
	{names: "terraform tofu", verbs: "fmt init", longOnly: true, here: true, unless: "-check"},
	{names: "dotnet mix dart", verbs: "format", here: true, unless: "--verify-no-changes --check-formatted"},
	{names: "pre-commit", verbs: "run autoupdate", here: true},
	{names: "jest vitest playwright pytest", when: "-u --update --updateSnapshot --update-snapshots --snapshot-update", here: true},

	// Compilers and generators.
	{names: "go", verbs: "fmt fix", longOnly: true, operands: everyOperand, here: true, unless: "-n -diff"},
	{names: "go", verbs: "generate mod/init mod/edit work/init work/use work/edit", longOnly: true, here: true, unless: "-n -json -print"},
	{names: "go", verbs: "build test tool", valued: goOptions, longOnly: true, outputs: "-o -coverprofile -cpuprofile -memprofile -trace"},
	{names: "cargo", verbs: "fmt fix clean insta/accept insta/reject", here: true, unless: "--check"},
	{names: "cargo", verbs: "clippy", when: "--fix", here: true},
	{names: "cargo uv poetry", verbs: "new init", valued: "--name --edition --vcs --python", operands: firstOperand, here: true},
	{names: "uv", verbs: "venv", valued: uvOptions, operands: firstOperand, here: true},
	{names: "uv pip-compile", outputs: "-o --output-file"},
	{names: "uv poetry hatch", verbs: "build", here: true},
	{names: "venv virtualenv", valued: "-p --python --prompt", operands: everyOperand},
	{names: "npm pnpm yarn bun", verbs: "init create pack pkg/set pkg/delete pkg/fix version/patch version/minor version/major", here: true},
	{names: "create-next-app create-react-app create-vite", operands: lastOperand, here: true},
	{names: "tsc", outputs: "--outDir --outFile", here: true, unless: "--noEmit -v --showConfig --listFilesOnly"},
	{names: "vite next nuxt astro ng hugo jekyll mkdocs swift zig dotnet", verbs: "build", outputs: "--outDir", here: true},
	{names: "webpack rollup tsup", here: true},
	{names: "esbuild", outputs: "--outfile --outdir"},
	{names: "prisma", verbs: "generate format init migrate/dev db/pull", here: true},
	{names: "rails ng buf sqlc drizzle-kit", verbs: "generate g new destroy db:migrate", here: true},
	{names: "alembic", verbs: "revision init", here: true},
	{names: "manage.py django-admin", verbs: "makemigrations startapp startproject", here: true, unless: "--check"},
	{names: "cc gcc g++ c++ clang clang++ rustc", outputs: "-o", here: true, unless: "-E -v -V --print"},
	{names: "javac", longOnly: true, outputs: "-d", here: true, unless: "-version"},
	{names: "cmake", outputs: "-B --build"},
	{names: "protoc", outputs: "--go_out --go-grpc_out --python_out --grpc_python_out --java_out --cpp_out --js_out"},
	{names: "openssl", longOnly: true, outputs: "-out -keyout"},
	{names: "ssh-keygen", outputs: "-f", unless: "-l -y -F -R"},
	{names: "pg_dump", outputs: "-f --file"},
	{names: "convert magick ffmpeg", longOnly: true, operands: destination},

	// Package managers that the guard does not cover.
	{names: "composer", verbs: "install update require remove", here: true},
	{names: "pipenv pdm rye deno", verbs: "install uninstall add remove update lock sync", here: true, unless: "-g --global"},
	{names: "dotnet", verbs: "add remove new restore publish", here: true},
	{names: "pod mix flutter dart", verbs: "install update deps.get deps.update pub/get pub/add pub/upgrade", here: true},
}
