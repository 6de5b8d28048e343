// Asks about the loopback interface, through requests that nest one pointer in another.
#include "calls.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>

static int fd;

static struct ifreq ask(unsigned long request) {
  struct ifreq question;
  SPOIL(question);
  strcpy(question.ifr_name, "lo");
  CHECK(ioctl(fd, request, &question) == 0);
  OBSERVE(question);
  return question;
}

int main(void) {
  fd = socket(AF_INET, SOCK_DGRAM, 0);
  CHECK(ask(SIOCGIFFLAGS).ifr_flags & IFF_LOOPBACK);
  CHECK(ask(SIOCGIFMTU).ifr_mtu > 0);
  ask(SIOCGIFHWADDR), ask(SIOCGIFNETMASK), ask(SIOCGIFTXQLEN);
  struct ifreq address = ask(SIOCGIFADDR), index = ask(SIOCGIFINDEX);
  CHECK(((struct sockaddr_in *)&address.ifr_addr)->sin_addr.s_addr == htonl(INADDR_LOOPBACK));
  SPOIL(index.ifr_name);
  CHECK(ioctl(fd, SIOCGIFNAME, &index) == 0 && !strcmp(index.ifr_name, "lo"));

  struct ifreq list[2];
  struct ifconf all = {0};
  SPOIL(list);
  CHECK(ioctl(fd, SIOCGIFCONF, &all) == 0 && all.ifc_len >= (int)sizeof *list);
  all = (struct ifconf){sizeof *list + 1, {.ifcu_req = list}};
  CHECK(ioctl(fd, SIOCGIFCONF, &all) == 0 && all.ifc_len == sizeof *list && all.ifc_req == list);
  CHECK(!strcmp(list[0].ifr_name, "lo") && list[1].ifr_name[0] == (char)POISON);
  OBSERVE(list);

  struct ethtool_value link = {ETHTOOL_GLINK, 99};
  CHECK(ioctl(fd, SIOCETHTOOL, &(struct ifreq){.ifr_name = "lo", .ifr_data = (void *)&link}) == 0 && link.data == 1);

  int queued = -1;
  CHECK(ioctl(fd, SIOCOUTQ, &queued) == 0 && queued == 0);
  finish();
}
