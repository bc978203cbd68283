#!/bin/sh
# Adds specviz to this user's application menu on Linux, and makes it open .specviz files.
#
#   sh install-desktop-entry.sh [PROGRAM]    PROGRAM is the `specviz` command, if it is not found by itself
#   sh install-desktop-entry.sh --remove
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/specviz.desktop
mime=$data/mime/packages/specviz.xml
icon=$data/icons/hicolor/256x256/apps/specviz.png

refresh() {
    if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
    if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
}

mkdir -p "${entry%/*}" "${mime%/*}" "${icon%/*}"
if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$mime" "$icon"
    refresh
    exit
fi

program=${1:-}
# The classroom edition, then the launcher's environment, then the path.
for found in "$here/../specviz" "$here/../.venv/bin/specviz" "$(command -v specviz || true)"; do
    if [ -z "$program" ] && [ -f "$found" ]; then program=$found; fi
done
if [ ! -f "$program" ] || [ ! -x "$program" ]; then
    echo "Cannot find the specviz command. Give its path: sh $0 PROGRAM" >&2
    exit 2
fi
program=$(cd "$(dirname "$program")" && pwd)/$(basename "$program")

# The Desktop Entry Specification escapes twice: within the quotes, and then as a string.
quoted=$(printf '%s' "$program" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
    grep -v '^Exec=' "$here/specviz.desktop"
    printf 'Exec="%s" %%F\n' "$quoted"
} >"$entry"
cp "$here/specviz-mime.xml" "$mime"
cp "$here/specviz.png" "$icon"
refresh
echo "specviz is in the application menu, and opens .specviz files."
