name: Certify a commit-lock implementation
description: Runs the conformance suite on your port, then runs it against gcl and the bash and PowerShell ports.

inputs:
  implementations:
    description: >-
      Paths of executables, .sh or .ps1 scripts, or TOML adapters, separated by line breaks or commas. Write PATH=FILE
      to give one a known-failing list.
    required: true
  interop-flags:
    description: Further flags for gcl-conformance interop, separated by blanks, such as --rounds 50.
    default: ""
  suite-on-ours:
    description: Whether the suite also runs on gcl and its ports.
    default: "false"
  artifact-name:
    description: The name of the uploaded reports, before the runner's system. Jobs on one system need different names.
    default: conformance

outputs:
  reports:
    description: The directory that holds the reports.
    value: ${{ steps.conformance.outputs.reports }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/../../../go.mod
        cache: false

    - id: conformance
      name: Run the suite, the pairs and the hammer
      shell: bash
      # Inputs reach the shell as variables, never as part of the script.
      env:
        IMPLEMENTATIONS: ${{ inputs.implementations }}
        INTEROP_FLAGS: ${{ inputs.interop-flags }}
        SUITE_ON_OURS: ${{ inputs.suite-on-ours }}
      run: |
        export REPORTS="$RUNNER_TEMP/gcl-conformance-$RANDOM$RANDOM"
        echo "reports=$REPORTS" >>"$GITHUB_OUTPUT"
        impls=()
        while read -r impl; do
          if [[ -n $impl ]]; then impls+=("$impl"); fi
        done < <(printf '%s\n' "${IMPLEMENTATIONS#$'\xef\xbb\xbf'}" | tr ',\r' '\n\n')
        # A failure quotes the implementation, whose words the runner must not take for workflow commands.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        bash "${GITHUB_ACTION_PATH//\\//}/conformance.sh" "${impls[@]}" 2>&1

    - if: ${{ !cancelled() && steps.conformance.outputs.reports }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}-${{ runner.os }}
        path: ${{ steps.conformance.outputs.reports }}
        # The lock directory of a failed case is a .git.
        include-hidden-files: true
