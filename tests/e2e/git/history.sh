# A history with a merge, renames, tags and an upstream, and then changes of each kind.
mkdir -p src/deep docs
for n in $(seq 12); do printf 'def step_%s():\n    value = %s\n    return value\n\n' "$n" "$n"; done > src/main.py
seq 40 > src/deep/numbers.txt
seq 100 160 > docs/old.md
printf 'no newline' > tail
printf 'a\0b' > blob.bin
echo 文档 > 'docs/说明 书.md'
echo spaced > 'a b'
echo 'echo hi' > run.sh
printf '*.log\nbuild/\n!keep.log\n' > .gitignore
printf '*.bat text eol=crlf\n*.lock -diff\n' > .gitattributes
printf 'one\r\ntwo\r\n' > make.bat
echo 1 > deps.lock
echo 'Author A <a@example.com> Old <old@example.com>' > .mailmap
ln -s tail link
commit -m 'Begin' -m $'A body\n\twith a tab.\n\nAnd more.'
git tag v1.9
sed -i.bak 's/= 3$/= 33/; s/= 10$/= 100/' src/main.py && rm src/main.py.bak
commit -m 'Fix (two) steps' --author 'Old <old@example.com>'
git tag -a v1.10 -m 'The release'
git checkout -qb topic
git mv docs/old.md docs/new.md && echo more >> docs/new.md
commit -m 'Rename the page'
mkdir -p a/very/long/folder/name/that/does/not/fit/in/the/columns/of/a/stat
seq 300 > a/very/long/folder/name/that/does/not/fit/in/the/columns/of/a/stat/file.txt
commit -m 'Add a long one'
git checkout -q main
chmod +x run.sh && git mv src/deep/numbers.txt src/numbers.txt && printf 'a\0bc' > blob.bin
commit -m '修复 modes' --author '作者 <z@example.com>'
tick && git merge -q --no-ff topic -m 'Merge topic'
git notes add -m 'A note'
git branch other HEAD~2
git remote add origin https://example.com/r.git
git update-ref refs/remotes/origin/main HEAD~1
git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
git branch -qu origin/main
git gc -q

sed -i.bak 's/= 5$/= 55/' src/main.py && rm src/main.py.bak
git mv src/numbers.txt src/counted.txt && echo new > src/added.py && git add src && git rm -q deps.lock
sed -i.bak 's/    value = 7/\tvalue  = 7/; /step_12/d' src/main.py && rm src/main.py.bak
echo ' now' >> tail && rm 'a b' && echo 更多 >> 'docs/说明 书.md'
rm link && echo file > link
printf 'one\r\n2\r\n' > make.bat
echo later > intended && git add -N intended
mkdir -p fresh/inner build empty
touch fresh/inner/x fresh/y.log build/out src/untracked.py debug.log keep.log
