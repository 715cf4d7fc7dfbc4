umask; umask -S; umask -p
(umask 077; echo >subshell; umask); echo >after-subshell
x=$(umask 027; echo >substitution); echo >after-substitution
{ umask 077; sleep 0.05; echo >job; touch job-touch; } &
sleep 0.02; echo >beside-job; wait
{ umask 077; echo >stage-1; echo; } | { read -r; echo >stage-2; }
(
  umask -S u=rwx,g=rx,o=; umask g-x; umask
  umask 077
  touch touch; mkdir -p mkdir/inner; echo | tee tee >/dev/null; echo >>append; exec 3>exec
  awk 'BEGIN { print > "awk" }'; sort -o sort touch; sed -n 'w sed-w' tee; dd if=tee of=dd status=none
  echo xargs | xargs touch; env -i /usr/bin/touch env; timeout 9 touch timeout
  bash -c 'umask; echo >child-bash; umask 022; echo >child-bash-022'
  python3 -c 'import os; open("child-python", "w"); print(oct(os.umask(0)))'
  node -e 'fs.writeFileSync("child-node", ""); console.log(process.umask().toString(8))'
  cp after-subshell cp-masked; cp -p after-subshell cp-unmasked; chmod +x touch
  mkdir -m 755 mkdir-unmasked; install -D tee install/unmasked
)
umask
mkdir -m 700 private; mkdir -pm u=rwx,g=rx,o= parent/leaf; mkdir -m bad bad 2>/dev/null; echo $?
mv "$(mktemp)" mktemp; mv "$(mktemp -d)" mktemp-d
mkdir -p tree/inner; touch tree/inner/file; chmod -R go= tree; chmod -R g+rX tree
stat -c %a tree; ls -ld private | cut -c1-10; find . -mindepth 1 -type d -perm 700 | sort | xargs
echo a >private/file; chmod 600 private/file; mkdir -m 750 private/empty
install -m 640 private/file installed; install -dm 700 install-d/leaf
cp private/file cp; cp -r private cp-r; cp -a private cp-a
touch cp-over cp-p-over sed.bak; cp cp cp-over; cp -p cp cp-p-over
cp cp sed; sed -i.bak s/a/b/ sed; cp cp perl; perl -i.bak -pe s/a/b/ perl
cp cp gzip; gzip gzip; cp -p gzip.gz gunzip.gz; gunzip gunzip.gz
tar cf a.tar private after-subshell; mkdir tar tar-masked tar-p; tar xf a.tar -C tar
(umask 077; tar xf a.tar --no-same-permissions -C tar-masked; tar xpf a.tar -C tar-p)
zip -qr a.zip private; unzip -q a.zip -d unzip; chmod 600 a.zip; zip -q a.zip cp
