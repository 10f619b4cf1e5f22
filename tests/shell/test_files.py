import pytest

# Each line is `command ⇒ effect, effect`; see `Scene.files`.
CASES = r"""
cat a - b ⇒ read a, read b
< a tr x y > b 2>> c 3>&1 &> /dev/null ⇒ read a, write b, append c
{ a; } > b; (c) >| d ⇒ write b, write d
echo "$(< a)" ⇒ read a
ls a; stat a; wc -l a; wc < a; test -f a; grep -l x a; tool --env-file a; ssh -i a host ⇒
grep -A 3 a b ⇒ read b
grep -e a -f b c ⇒ read b, read c
grep -r a --include='*.py' ⇒ read+ . [*.py]
rg a; x | rg b ⇒ read+ .
sed -n 1p a; sed -i.bak -e s/x/y/ b ⇒ read a, edit b
jq --arg a b .c d; awk -F : /x/ e; perl -pi -e s/x/y/ f ⇒ read d, read e, edit f
cp a src; cp -t build b ⇒ read a, write src/a, read b, write build/b
cp -r certs new ⇒ read+ certs, write+ new
mv src old ⇒ delete+ src, write+ old
rsync -a --delete src/ ~/x ⇒ read+ src, delete+ ~/x, write+ ~/x
rsync -an --delete src/ ~/x; rm --help a ⇒
scp -i key host:~/a . ⇒ read ~/a, write a
tar cfz a -C ~ b; zip c d -x e ⇒ write a, read+ ~/b, write c, read d
curl -d @a -F f=@b -T c -o d -d e=f@g.h url ⇒ read a, read b, read c, write d
dd if=a of=/dev/sda; tee -a b; chmod -x c ⇒ read a, write /dev/sda, append b, metadata c
openssl rsa -in a -out b; openssl x509 -in c; ssh-keygen -lf d ⇒ read a, write b
cd src; git show HEAD:a; git log -p b; git log c; git diff --stat d ⇒ read a, read src/b
git checkout main -- a b; git checkout v1 c ⇒ write a, write b, write c
git checkout -b a b; git checkout c ⇒
git restore -s main a; git restore -S b; git restore -SW c ⇒ write a, write c
git apply <<E⏎--- a/x⏎+++ b/x⏎@@⏎--- /dev/null⏎+++ b/y⏎@@⏎E ⇒ edit x, write y
git apply <<E⏎--- a/z⏎+++ /dev/null⏎@@⏎E ⇒ delete z
git apply -R --directory=d <<E⏎--- /dev/null⏎+++ b/y⏎@@⏎E ⇒ delete d/y
git apply <<E⏎rename from a⏎rename to b⏎E ⇒ delete a, edit b
git apply --check <<E⏎--- a/x⏎+++ b/x⏎@@⏎E ⇒
echo -e '--- x\n+++ b/s/x\n@@' >p; patch -p1 <p; patch -i p ⇒ write p, read p, edit s/x, edit x
sed '/r x/r a' b; sed -n -e 's|w y|z|gw c' -e '$w d' b ⇒ read a, read b, write c, write d
sed 's/r a/w b/; /x/a r c' d; sed -i '' s/x/y/ e ⇒ read d, edit e
x && d=a; rm -r "$d" ⇒ delete+ a
x && d=a; rm -r "$d"/b ⇒ delete+ a/b, delete+ ?/b
[ -z "$d" ] && d=a; rm -r "$d" ⇒ delete+ a, delete+ ?
rm -r "$TMPDIR/no-such" "$TMPDIR"/usr "$TMPDIR"/* ⇒ delete+ /tmp/no-such, delete+ ?/usr, delete+ ?/*
find . -empty -delete; find src -empty -o -name a -delete ⇒ delete ?, delete+ src [a]
git rm a; git rm --cached b ⇒ delete a
apply_patch <<E⏎*** Begin Patch⏎*** Delete File: a⏎*** End Patch⏎E ⇒ delete a
cat .e* */*.pem ⇒ read .env, read .env.example, read certs/server.pem
cat no*ne '*.md' ⇒ read no*ne, read *.md
rm -r ~ '~' a/../../b {c,d} ⇒ delete+ ~, delete+ ~/work/b, delete+ c, delete+ d
rm -r "$X"/a $X/.. b/$X ⇒ delete+ ?/a, delete+ ?, delete+ b/?
rm -r /tmp/run-$$ $$.d ⇒ delete+ /tmp/run-?, delete+ ?.d
rm "${X:-a}" "${TMPDIR:-/tmp}/b" ⇒ delete ?, delete a, delete /tmp/b
f=${FILE:-.env}; cat "$f" ⇒ read ?, read .env
d=$(mktemp -d || mktemp -d -t x); trap 'rm -r "$d"' EXIT ⇒ delete+ /tmp/tmp.?
cd src; rm -r "$(git rev-parse --show-toplevel)" "$(dirname "$(pwd)")/a" ⇒ delete+ ., delete+ a
if x; then d=a; else d=b; fi; rm $d ⇒ delete a, delete b
d=; x && d=a; [ -n "$d" ] && rm "$d"/b ⇒ delete a/b
x && d=a || d=b; rm $d ⇒ delete a, delete b
d=a; x && d=b && y; rm $d ⇒ delete a, delete b
d=$(test -f x && echo a || echo b); rm $d ⇒ delete a, delete b
d=$(if test -f x; then echo a; else y; fi); rm $d ⇒ delete ?
ls -d build/* | sort | tail -n +2 | xargs rm ⇒ delete build/out.js
find . -name a -o -delete ⇒ delete+ . [*]
awk 'BEGIN { while ((getline l < "a") > 0) print l }' ⇒ read a
python - a <<< 'open(sys.argv[1])' ⇒ read a
d=a; (d=b); d=c | x; d=e x; rm $d ⇒ delete a
d=a; f() { local d=b; }; f; rm $d ⇒ delete a
d=a; while x; do d=b; done; rm $d ⇒ delete a, delete b
d=a; read d; rm $d ⇒ delete ?
d=a; sh -c 'rm $d' ⇒ delete ?
set -- a b; while [ $# -gt 0 ]; do rm $1; shift; done ⇒ delete a, delete b
(cd src); pushd build; rm a; popd; rm b; cd certs; cd -; rm c ⇒ delete build/a, delete b, delete c
cd missing; rm a ⇒ delete missing/a, delete a
cd missing || exit; rm a ⇒ delete missing/a
set -e; cd missing; rm a ⇒ delete missing/a
mkdir -p new/one; cd new/one; rm a ⇒ delete new/one/a
cd missing/deep; x; cd ../..; rm a ⇒ delete a
ln -s .env a; cat a ⇒ write a, read .env
ln -s ~ a; rm -r a/; rm -r a ⇒ write a, delete+ ~, delete+ a
find src -delete ⇒ delete+ src
find -name '*.o' -o -name '*.a' -exec rm {} + ⇒ delete+ . [*.o], delete+ . [*.a]
find . -path ./x -prune -o -name a -print0 | xargs -0 rm ⇒ delete+ . [a]
find ~ -mtime +7 | sort | while read f; do rm "$f"; done ⇒ delete+ ~ [*]
find . ! -name a -exec sh -c 'cat "$1"' _ {} \; ⇒ read+ .
fd -e pyc -x rm ⇒ delete+ . [*.pyc]
xargs rm -r < a ⇒ read a, delete+ ?
python -c 'print(open("a").read()); open("b", mode="a"); os.path.exists("c")' ⇒ read a, append b
python -c 'from pathlib import Path as P; p = P.home() / "a"; p.write_text(x)' ⇒ write ~/a
python -c 'for d in ["a", "b"]: shutil.rmtree(f"/{d}")' ⇒ delete+ /a, delete+ /b
python -c 'shutil.rmtree(anything)' ⇒
node -e 'fs.rmSync(require("os").homedir() + "/a", {recursive: true})' ⇒ delete+ ~/a
node -e 'f = path.join("a", "b"); fs.writeFileSync(f, fs.readFileSync("c"))' ⇒ read c, write a/b
perl -e 'open(F, "<a"); open my $g, ">", "b"'; ruby -e 'File.read "c"' ⇒ read a, write b, read c
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_files_touched(scene, case):
    text, _, expected = case.replace("⏎", "\n").partition(" ⇒")
    assert scene.files(text) == {each.strip() for each in expected.split(",") if each}


def test_written_text_is_known(scene):
    changes = scene.readable("n=1; cat > a <<E\nv$n\nE\necho b | tee c; tool > d").changes
    assert [each.added for each in changes] == ["v1\n", "b\n", None]


def test_exclusions_and_moves_are_reported(scene):
    effects = scene.readable("rsync -a --exclude=.env . /tmp/x; mv a b")
    assert effects.reads[0].excludes == (".env",)
    assert scene.short(effects.changes[1].moved_to) == "b"


def test_a_saved_diff_names_the_files_that_it_changes(scene):
    scene.put("fix.diff", "--- a/x y\t2020\r\n+++ b/x y\t2021\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n")
    assert scene.files("git apply fix.diff") == {"read fix.diff", "edit x y"}


def test_a_skipped_assignment_leaves_the_environments_value(scene):
    scene.env |= {"GOPATH": "/go"}
    assert scene.files('x && GOPATH=a; rm -r "$GOPATH"') == {"delete+ a", "delete+ ?"}


def test_a_slash_deletes_through_an_existing_link(scene):
    (scene.project / "link").symlink_to(scene.home)
    assert scene.files("rm -r link link/") == {"delete+ link", "delete+ ~"}


def test_only_the_named_variables_come_from_the_environment(scene):
    scene.env |= {"TMPDIR": "/scratch", "TOKEN": "secret"}
    assert scene.commands("echo $TMPDIR $TOKEN") == ["echo /scratch ?"]
