use strict;
use HTTP::Cookies;

sub report { print $_[0], $_[1] ? " true\n" : " false\n" }

sub jar {
    my ($class, @options) = @_;
    my $jar = $class->new(atomic => 1, @options);
    $jar->set_cookie(0, "id", "x" x 4000, "/", "example.test", undef, 0, 0, 1000);
    $jar;
}

# Runs code in the middle of the next save.
sub during_save {
    my ($jar, $code) = @_;
    my $scan = \&HTTP::Cookies::scan;
    local *HTTP::Cookies::scan = sub { my $once = $code; undef $code; $once->() if $once; goto $scan };
    eval { $jar->save };
}

if (@ARGV) {
    $SIG{XFSZ} = "IGNORE";
    my $jar = jar("HTTP::Cookies", file => "jar", autosave => 1);
    exit 7;
}

umask 022;
system $^X, "-I.", $0, "child";
report t1 => $? >> 8 != 7;
my $size = -s "jar";
system "sh", "-c", 'ulimit -f 1; exec "$@"', "sh", $^X, "-I.", $0, "child";
report t2 => -s "jar" != $size;

my $jar = jar("HTTP::Cookies", file => "jar");
chmod 0600, "jar";
$jar->save;
report t3 => (stat "jar")[2] & 077;
jar("HTTP::Cookies")->save;
report t4 => -e ".tmp";

my $netscape = jar("HTTP::Cookies::Netscape", file => "netscape");
$netscape->save;
during_save($netscape, sub { report t5 => -z "netscape" });
report t6 => !during_save($jar, sub { jar("HTTP::Cookies", file => "jar")->save });

symlink "jar", "link";
jar("HTTP::Cookies", file => "link")->save;
report f4 => !-l "link";
during_save($jar, sub { die "interrupted" });
report works => HTTP::Cookies->new(file => "jar")->as_string =~ /id=x{4000}/ ? 1 : 0;
