# shellcheck shell=bash
# Makes a container image out of files on this machine, for machines that can pull none. Source it, fill
# $image_root with add_files and add_programs, and finish with import_image. Files keep their paths.

image_root=$(mktemp -d)
trap 'rm -rf "$image_root"' EXIT
chmod 755 "$image_root"
install -d -m 1777 "$image_root/tmp"

# add_files PATH...: files, or whole folders such as a package's prefix.
add_files() {
  local path
  for path in "$@"; do
    mkdir -p "$image_root$(dirname "$path")"
    cp -R -H -T "$path" "$image_root$path"
  done
}

# add_libraries_of PROGRAM...: the shared libraries that they load. A static program has none.
add_libraries_of() {
  local library
  { ldd "$@" 2>/dev/null || true; } | sed -n 's|^\s[^/]*\(/.*\) (0x.*|\1|p' | sort -u | while read -r library; do
    [[ -e $image_root$library ]] || add_files "$library"
  done
}

# add_programs PATH...: programs, with their libraries.
add_programs() {
  add_files "$@"
  add_libraries_of "$@"
}

# import_image TAG [INSTRUCTION...]: each instruction is a line of a Dockerfile, such as 'EXPOSE 5432'.
import_image() {
  local tag=$1
  shift
  tar --create --numeric-owner --directory "$image_root" . | docker import "${@/#/--change=}" - "$tag"
}
