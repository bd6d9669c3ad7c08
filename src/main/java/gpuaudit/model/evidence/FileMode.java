package gpuaudit.model.evidence;

/** A file's permission bits and owner. */
public record FileMode(int bits, long uid, long gid) {
  public boolean opensToOthers() {
    return (bits & 06) != 0;
  }

  public boolean opensToGroup() {
    return (bits & 060) != 0;
  }

  /** The read (4) and write (2) bits that apply to a process, leaving ACLs aside. */
  public int bitsFor(Credentials who) {
    if (who.uid() == 0) {
      return 06;
    }
    return (who.uid() == uid ? bits >> 6 : who.inGroup(gid) ? bits >> 3 : bits) & 06;
  }

  @Override
  public String toString() {
    return "0" + Integer.toOctalString(01000 | bits).substring(1) + " " + uid + ":" + gid;
  }
}
