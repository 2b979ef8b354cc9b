#!/usr/bin/env bash
# Records the bundled traces: ordinary programs on scratch files, used in usual and in unusual but harmless ways.
# Usage: record.sh [FOLDER]    writes normal.tar.gz and attack.tar.gz there (by default, beside this script)
set -euo pipefail
export LC_ALL=C

out=$(realpath "${1:-$(dirname "$0")}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
RANDOM=1

# Each use is a name, then a command that runs in a fresh copy of the scratch files.
usual=(
  'gzip gzip -k a.txt'
  'gzip gzip -dc packed.gz'
  'gzip gzip a.txt b.txt'
  'tar tar -cf new.tar tree'
  'tar tar -tf old.tar'
  'tar tar -xf old.tar -C empty'
  'sort sort --parallel=1 a.txt'
  'sort sort --parallel=1 -nu a.txt b.txt'
  'grep grep 17 a.txt'
  'grep grep -c 5 a.txt b.txt'
  'grep grep -rl 99 tree'
  'sed sed s/1/one/ a.txt'
  'sed sed -n 1,20p a.txt b.txt'
  'cp cp a.txt copy.txt'
  'cp cp -r tree copy'
  'find find tree -type f'
  'find find tree -size +8'
  'diff diff a.txt b.txt'
  'wc wc a.txt b.txt'
  'ls ls -l tree'
)
# The first five differ plainly from every usual use, and the last five only a little.
unusual=(
  'sort-spill sort --parallel=1 -S 16K -T empty a.txt b.txt'
  'sed-in-place sed -i.old s/1/one/ a.txt b.txt'
  'cp-links cp -al tree copy'
  'find-delete find tree -type f -delete'
  'tar-remove tar -cf new.tar --remove-files tree'
  'gzip-test gzip -t packed.gz'
  'grep-patterns grep -Fxf b.txt a.txt'
  'sort-overwrite sort --parallel=1 -o a.txt a.txt'
  'cp-backup cp --backup a.txt b.txt'
  'diff-brief diff -q a.txt b.txt'
)

# numbers FILE MOST: writes from 1 to MOST lines.
numbers() {
  local first=$RANDOM
  seq "$first" "$((first + RANDOM % $2))" >"$1"
}

make_files() {
  mkdir -p tree/inner empty
  numbers a.txt 20000
  numbers b.txt 4000
  local file
  for ((file = RANDOM % 8; file >= 0; file--)); do numbers "tree/$file.txt" 4000; done
  for ((file = RANDOM % 4; file > 0; file--)); do numbers "tree/inner/$file.txt" 4000; done
  gzip -c a.txt >packed.gz
  tar -cf old.tar tree
}

# record CLASS RUNS USE...: one file for each run, with one call name on each line.
record() {
  local class=$1 runs=$2 count=0 use words run
  shift 2
  mkdir "$scratch/$class"
  for ((run = 0; run < runs; run++)); do
    for use; do
      read -ra words <<<"$use"
      mkdir "$scratch/work"
      cd "$scratch/work"
      make_files
      # grep and diff answer "no" with status 1.
      env -i PATH=/usr/bin:/bin LC_ALL=C strace -qq -o ../log "${words[@]:1}" </dev/null >../output || (($? == 1))
      cd "$scratch"
      grep -o '^[a-z_0-9]\+(' log | tr -d '(' >"$class/$(printf %03d "$count")-${words[0]}.txt"
      rm -rf work log
      count=$((count + 1))
    done
  done
  tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cf - "$class" | gzip -9n >"$out/$class.tar.gz"
}

record normal 20 "${usual[@]}"
record attack 10 "${unusual[@]}"
