"""Creates files and directories with explicit modes, and under a umask."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

os.close(os.open("open", os.O_CREAT | os.O_WRONLY, 0o640))
os.close(os.open("open", os.O_CREAT | os.O_WRONLY, 0o700))
os.close(os.open("open-executable", os.O_CREAT | os.O_WRONLY, 0o710))
os.mkdir("mkdir", 0o700)
os.makedirs("makedirs/leaf", 0o750)
Path("touch").touch(0o600)
Path("path/leaf").mkdir(0o700, parents=True)
os.rename(tempfile.mkstemp(dir=".")[1], "mkstemp")
os.rename(tempfile.mkdtemp(dir="."), "mkdtemp")
with tempfile.NamedTemporaryFile(dir=".", delete=False) as file:
    os.rename(file.name, "named")
shutil.copy("touch", "mkdir/copy")
shutil.copytree("mkdir", "copytree")
with tarfile.open("a.tar", "w") as archive:
    archive.add("mkdir")
with tarfile.open("a.tar") as archive:
    archive.extractall("tar", filter="tar")
os.mkdir("chmod")
os.chmod("chmod", 0o710)
os.mkdir("fchmod")
os.fchmod(os.open("fchmod", os.O_RDONLY), 0o700)

print(oct(os.umask(0o077)), flush=True)
Path("masked").write_text("")
os.mkdir("masked-directory", 0o755)
os.close(os.open("masked-executable", os.O_CREAT | os.O_WRONLY))
subprocess.run(["bash", "-c", "umask; echo >child"], check=True)
print(oct(os.umask(0o022)))
Path("unmasked").write_text("")
