# What the legs share. .ci/run sets $repository, and $work, the leg's own empty folder.
set -euo pipefail

# Legs run side by side, but apt and builds in the checkout must not.
alone() { flock "$CI_WORK/install.lock" "$@"; }

debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  alone "${apt[@]}" update
  alone "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# Qt's xcb plugin and a display; ffmpeg only makes awkward test files.
system_packages() {
  debian ffmpeg xvfb xauth xdotool fonts-dejavu-core libgl1 libglib2.0-0 libfontconfig1 \
    libdbus-1-3 libx11-xcb1 libxkbcommon-x11-0 \
    libxcb-{icccm4,image0,keysyms1,randr0,render-util0,shape0,xfixes0,xinerama0,xkb1}
}

# These make the tests' disk images.
disk_tools() {
  debian apfsprogs dosfstools e2fsprogs ewf-tools fdisk genisoimage mtools ntfs-3g qemu-utils wimtools
}

# conda_python VERSION [OPTION...] puts that Python in $work/python.
conda_python() {
  alone micromamba create --quiet --yes --prefix "$work/python" -c conda-forge "python=$1" "${@:2}"
}

# Puts SeaweedFS, the tests' S3 server, on the PATH.
s3_server() {
  alone micromamba create --quiet --yes --prefix "$work/s3" -c conda-forge seaweedfs
  PATH=$PATH:$work/s3/bin
}

# Puts the path of the oldest Python that we allow in $python.
python_311() {
  python=$(command -v python3)
  if [[ $("$python" --version) != *" 3.11."* ]]; then
    conda_python 3.11
    python=$work/python/bin/python
  fi
}

# install PYTHON EXTRAS makes and activates a venv with the checkout in it.
install() {
  "$1" -m venv "$work/venv"
  . "$work/venv/bin/activate"
  alone pip install --quiet --prefer-binary -e ".[$2]"
  python --version
}

# Puts uv on the PATH, and the name of a wheel built from the source archive in $wheel.
build_wheel() {
  python3 -m venv "$work/tools"
  "$work/tools/bin/pip" install --quiet build uv
  PATH=$work/tools/bin:$PATH
  alone python -m build --installer uv --outdir "$work/dist" . >"$work/build.log" 2>&1 ||
    { cat "$work/build.log"; return 1; }
  wheel=$(echo "$work"/dist/*.whl)
}
